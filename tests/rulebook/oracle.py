"""CLR-2026 read line by line in plain Python. It shares no code with the engine."""

from tests.rulebook.cases import DESKS, day

ORDER = ["DUPLICATE", "UNSUPPORTED", "UNEARNED-FEE", "WRONG-AMOUNT", "MISSING-CREDIT"]
SIDES = {"CB-DEBIT": "DR", "CB-FEE": "DR", "REP-CREDIT": "CR"}
SIDES |= {"PREARB-DEBIT": "DR", "ARB-CREDIT": "CR", "ARB-FEE": "DR"}


def text(cents):
    return f"{'-' * (cents < 0)}{abs(cents) // 100}.{abs(cents) % 100:02}"


def last_word(case, subject):
    """The effect that the notes leave on a row, if any."""
    history = []
    said = [(note["readings"][0], note["desk"]) for note in case.notes]
    for claim, desk in sorted(said, key=lambda pair: pair[0]["day"]):
        if claim["subject"] != subject or claim["day"] > day(case.as_at):
            continue
        if claim["effect"] == "restored":
            own = [each for each in history if DESKS[each[0]] == desk]
            for each in own:
                each[1] = each[1] and each[0] != own[-1][0]
        elif DESKS[claim["effect"]] == desk:
            history.append([claim["effect"], True])
    return next((effect for effect, holds in reversed(history) if holds), None)


def readings(case):
    events, decisions, postings = (
        [row for row in rows if row["date"] <= day(case.as_at)]
        for rows in (case.events, case.decisions, case.postings)
    )
    standing = [e for e in events if e["status"] == "RECORDED" and not last_word(case, e["id"])]
    counting = [
        each
        for each in decisions
        if each["event"] in [event["id"] for event in standing]
        and (last_word(case, each["id"]) or each["notice"].lower()) == "final"
    ]
    cited = [each["ref"] for each in postings if each["type"] == "REVERSAL"]
    ordinary = [each for each in postings if each["type"] != "REVERSAL"]
    undone = [each for each in ordinary if each["id"] in cited or last_word(case, each["id"])]
    return standing, counting, undone, [each for each in ordinary if each not in undone]


def entitlements(case, standing, counting):
    stages = {each["stage"] for each in standing}
    rulings = {(each["stage"], each["for"]) for each in counting}
    due = {}
    if "CHARGEBACK" in stages:
        due["CB-DEBIT"], due["CB-FEE"] = -case.disputed, -case.fee
        if ("REPRESENTMENT", "MERCHANT") in rulings:
            due["REP-CREDIT"] = case.disputed
    if "PRE-ARBITRATION" in stages and "REP-CREDIT" in due:
        due["PREARB-DEBIT"] = -case.disputed
    if ("ARBITRATION", "MERCHANT") in rulings:
        due["ARB-CREDIT"] = case.disputed
    if ("ARBITRATION", "ISSUER") in rulings:
        due["ARB-FEE"] = -case.arbitration_fee
    return due


def ledger_is_faulty(case):
    postings = {each["id"]: each for each in case.postings if each["date"] <= day(case.as_at)}
    reversals = [each for each in postings.values() if each["type"] == "REVERSAL"]
    for each in reversals:
        cited = postings.get(each["ref"])
        if not cited or cited["type"] == "REVERSAL" or cited["side"] == each["side"]:
            return True
        if cited["amount_minor"] != each["amount_minor"]:
            return True
    wrong_side = any(SIDES.get(p["type"], p["side"]) != p["side"] for p in postings.values())
    return wrong_side or len({each["ref"] for each in reversals}) < len(reversals)


def reconcile(case):
    standing, counting, undone, live = readings(case)
    due = entitlements(case, standing, counting)
    free, flags, net, owed = dict(due), {}, 0, 0
    for posting in live:
        kind = posting["type"]
        amount = posting["amount_minor"] * (1 if posting["side"] == "CR" else -1)
        net += amount
        if kind in free:
            flags[posting["id"]] = "SUPPORTED" if free.pop(kind) == amount else "WRONG-AMOUNT"
            owed += max(0, due[kind] - max(amount, 0)) if SIDES[kind] == "CR" else 0
        elif kind in due:
            flags[posting["id"]] = "DUPLICATE"
        else:
            flags[posting["id"]] = "UNEARNED-FEE" if kind.endswith("FEE") else "UNSUPPORTED"
    missing = [amount for kind, amount in free.items() if SIDES[kind] == "CR"]
    raised = [*flags.values(), *["MISSING-CREDIT"] * len(missing)]
    exceptions = [each for each in ORDER if each in raised]
    return {
        "events": [each["id"] for each in standing],
        "decisions": [each["id"] for each in counting],
        "reversed": [each["id"] for each in undone],
        "gap_amount": text(sum(due.values()) - net),
        "credit_owed": text(owed + sum(missing)),
        "posted_net": text(net),
        "exceptions": exceptions,
        "candidate": [*exceptions, "RECONCILED"][0],
        "flags": flags,
    }
