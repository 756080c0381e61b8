"""What a report carries beside its verdict: facts, times, limits and warnings. None alters it."""

from collections.abc import Iterator

from chargebook.evidence import wording
from chargebook.evidence.bindings import Bound
from chargebook.evidence.bundle import SIGNED, Bundle
from chargebook.evidence.checks import Sound
from chargebook.evidence.primitives import Instant, text_at
from chargebook.evidence.trust import Pins
from chargebook.evidence.verdict import Agent, Caution, Instruction, Order, Time, Verdict


def finished(
    found: Verdict,
    bundle: Bundle | None,
    sound: Sound,
    bound: Bound | None,
    pins: Pins,
    most_hours: int,
) -> Verdict:
    if bundle and bound:
        _add_facts(found, bound, sound, len(sound.logs[bundle.cites["log"]].records))
        found.times = list(_times(bound, sound))
    if charge := found.charge:
        found.times.append(
            Time(what="charge authorised", at=charge.authorized_at, clock="processor")
        )
    found.times.sort(key=lambda each: Instant.of(each.at))
    found.limits = [id_ for id_, applies in _limits(found, bundle, bound, pins).items() if applies]
    found.limit_texts = {each: wording.LIMITS[each] for each in found.limits}
    found.warnings = [caution(each) for each in sorted(sound.warnings)]
    found.warnings += _warnings(found, bound.unseen if bound else 0, most_hours)
    found.text = wording.sentence(found)
    return found


def _add_facts(found: Verdict, bound: Bound, sound: Sound, records: int) -> None:
    record = bound.record
    found.agent = Agent.model_validate({**record, "issuer": record["iss"], "records": records})
    if order := bound.order:
        total = sum(each["quantity"] * int(each["unit_price_minor"]) for each in order["items"])
        sums = {"items_sum_minor": str(total), "item_count": len(order["items"])}
        found.order = Order.model_validate({**order, **sums})
    if signed := sound.instructions.get(bound.digest or ""):
        own = {"principal_kid": signed["principal"]["kid"]}
        found.instruction = Instruction.model_validate({**signed, **own})
    found.instruction_digest, found.instruction_cited = bound.digest, bool(bound.cites)
    found.limits_exceeded, found.card_limits = (
        bound.instruction.exceeded,
        bound.instruction.card_limits,
    )
    found.matches, found.before_authorization = bound.matches, bound.is_before
    if bound.selected:
        found.witness_received_at = bound.selected["received_at"]


def _times(bound: Bound, sound: Sound) -> Iterator[Time]:
    if signed := sound.instructions.get(bound.digest or ""):
        limits = signed["constraints"]
        yield Time(what="instruction signed", at=signed["iat"], clock="principal")
        yield Time(what="instruction valid from", at=limits["valid_from"], clock="principal")
        yield Time(what="instruction valid until", at=limits["valid_until"], clock="principal")
    yield Time(what="action recorded", at=bound.record["ts"], clock="operator")
    if receipt := bound.selected:
        yield Time(what="checkpoint signed", at=receipt["checkpoint_ts"], clock="operator")
        yield Time(what="checkpoint received", at=receipt["received_at"], clock="witness")


def _limits(
    found: Verdict, bundle: Bundle | None, bound: Bound | None, pins: Pins
) -> dict[str, object]:
    profiles = {each.profile for each in bundle.of("instruction")} if bundle else set()
    states = {each.state for each in bound.standings.values()} if bound else set()
    uncited = states & {"MATCHED", "UNBOUND-OUTSIDE"}
    kids = {text_at(each, "kid") for each in bundle.records()} if bundle else set()
    return dict.fromkeys(wording.LIMITS, True) | {
        "L2": bundle and bundle.of("gate-log"),
        "L3": bundle and any(bundle.receipts()),
        "L4": found.mode == "offline" or found.failed_reads or not bound,
        "L5": profiles.difference(SIGNED),
        "L12": profiles.intersection(SIGNED),
        "L13": uncited or states & {"BOUND", "EXCEEDS"},
        "L14": pins.witness_gates & ({bound.record["kid"]} if bound else kids),
        "L18": uncited,
        "L25": found.order,
    }


def caution(code: str, **values: object) -> Caution:
    return Caution(code=code, message=wording.WARNINGS[code].format(**values))


def _warnings(found: Verdict, unseen: int, most_hours: int) -> Iterator[Caution]:
    if (order := found.order) and order.total_minor != order.items_sum_minor:
        total, items = (
            wording.money(e, order.currency) for e in (order.total_minor, order.items_sum_minor)
        )
        yield caution("total-differs-from-items", total=total, items=items)
    if found.state("B-INS") == "WITHHELD":
        yield caution("instruction-left-out")
    if found.state("B-INS") == "PRESENT" and found.instruction_cited:
        yield caution("instruction-not-checked")
    if found.state("B-INS") == "BOUND" and unseen:
        yield caution("uses-not-counted", records=f"{unseen:,} other record{'s' * (unseen > 1)}")
    if found.charge and found.witness_received_at and found.before_authorization is not None:
        seen, charged = map(Instant.of, (found.witness_received_at, found.charge.authorized_at))
        if charged > seen.plus(most_hours * 3600):
            hours = (charged.seconds - seen.seconds) // 3600
            span = f"{hours // 24:,} days" if hours >= 48 else f"{hours} h"
            yield caution("charge-long-after-order", span=span)
