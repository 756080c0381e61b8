import polars as pl
import pytest

from chargebook.notes.privacy import mask_cards, with_quotes


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("pan 4111111111111111.", "pan ************1111."),
        ("4111-1111-1111-1112", "****-****-****-1112"),
        ("4111\t1111\n1111/1111", "****\t****\n****/1111"),
        ("3782 822463 10005", "**** ****** *0005"),
        ("5555 5555 5555 4444 12/28", "**** **** **** 4444 12/28"),
        ("on 2026-05-20 4111111111111111", "on 2026-05-20 ************1111"),
        ("4111 1111 1111 1111 1111", "**** **** **** **** 1111"),
        ("4222 2222 2222 2", "**** **** *222 2"),
        ("2026-05-20 2026-05-21", None),
        ("ARN 74537604221431003881865", None),
        ("PST-300484 300485 300486", None),
    ],
)
def test_card_numbers_keep_only_their_last_four(text, expected):
    assert mask_cards(pl.Series([text])).item() == (expected or text)


def quoted(text, author=None):
    notes = pl.DataFrame({"row_no": 0, "text": text, "author": author}).cast({"author": pl.String})
    claims = pl.DataFrame({"note_no": 0, "quote_start": 0, "quote_end": len(text)})
    return with_quotes(claims, notes)["quote"].item()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Per Jane Doe (jane.doe@example.com), it is final.",
            "Per [name] ([e-mail]), it is final.",
        ),
        ("Priya reversed it; call +44 20 7946 0958.", "[name] reversed it; call [phone]."),
        ("Mark Brown told Mrs White on (212) 555-0142.", "[name] told [name] on [phone]."),
        ("Sent 3 May by June.", "Sent 3 May by [name]."),
        ("Sent on 3 May by Mr Al Lee Review", "Sent on 3 May by [name]"),
        ("Jane Wood agreed.", "[name] agreed."),
        (
            "Mohammed agreed. Mark confirmed on 06 12 34 56 78.",
            "[name] agreed. [name] confirmed on [phone].",
        ),
        ("Signed by J. O'Neill-García", "Signed by [name]"),
        ("John Smith reversed it on 212-555-0142", "[name] reversed it on [phone]"),
        ("The Review Committee vacated ND-7160 on May 3, 2026 (3 May).", None),
        ("MJ-5620 reversed PST-300484 for 1,249.00 on 03-04-2026 and 2026-05-30.", None),
    ],
)
def test_a_quote_names_nobody(text, expected):
    assert quoted(text) == (expected or text)


def test_the_author_is_masked_in_any_letter_case():
    assert quoted("rvsd by okonkwo, ok", author="Ada Okonkwo") == "rvsd by [name], ok"


def test_an_id_beside_a_date_is_never_taken_for_a_card():
    ids = range(1_000_600, 1_000_620)
    texts = pl.Series([f"ND-{n} 2026-06-30, 30/06/2026 {n}00" for n in ids])
    assert mask_cards(texts).equals(texts)
    beside = pl.Series(["2026-06-30 4111 1111 1111 1111 30.06.2026"])
    assert mask_cards(beside).item() == "2026-06-30 **** **** **** 1111 30.06.2026"
