"""What a reader's run took, for one case and for a volume of them."""

from collections.abc import Sequence

from chargebook.evaluation.figures import Figures
from chargebook.notes.llm.rates import RateCard, Tokens, cost_text


def time_taken(seconds: float | None, cases: int, volume: int) -> Figures:
    if seconds is None:
        return {"seconds_per_case": None, "seconds_at_volume": None}
    return {
        "seconds_per_case": round(seconds / cases, 6),
        "seconds_at_volume": round(seconds / cases * volume, 1),
    }


def priced(tokens: Tokens, cases: int, volume: int, cards: Sequence[RateCard]) -> list[Figures]:
    """The same tokens at every price on the cards. Another model would count them differently."""
    return [
        {
            "model": model,
            "rate_card": str(card.date),
            "currency": card.currency,
            "cost_per_case": cost_text(-(-rate.cost(tokens) // cases)),
            "cost_at_volume": cost_text(rate.cost(tokens) * volume // cases, 2),
        }
        for card in cards
        for model, rate in card.models.items()
    ]
