"""The same change under cheap and strong holders. Its verdict should not depend on who they are."""

from typing import Any

from chargebook.changes import roles, rounds, voting
from chargebook.changes.folder import Folder
from chargebook.changes.models import Models
from chargebook.pipeline.settings import Settings

_CELLS = {
    "C1": ("cheap", "strong"),
    "C2": ("strong", "cheap"),
    "C3": ("cheap", "cheap"),
    "C4": ("strong", "strong"),
}
_REMEDY = (
    "Make the evidence firmer in validation.md, and do not change the model. For example, add "
    "`require diagnostic_code: CODE_A, CODE_B`, which also demands evidence_by_invariant."
)


def run(
    folder: Folder, settings: Settings, cheap: str | None, strong: str | None
) -> dict[str, Any]:
    """It conducts no round. Safety is the built-in checks, so that only the tiers differ."""
    own, checked = roles.roles_of(folder), rounds.checked_in(folder, settings)
    tiers = {
        "cheap": roles.holder_called(cheap or own.cheap),
        "strong": roles.holder_called(strong or own.strong),
    }
    models, cells = Models(folder, checked, settings), []
    for name, (implementor, verifier) in _CELLS.items():
        holders = roles.Roles(implementor=tiers[implementor], verifier=tiers[verifier])
        fault = next(iter(checked.faults), None) or voting.objection(
            voting.votes_on(folder, checked, holders, models)
        )
        cells.append(
            {"cell": name, "implementor": holders.implementor, "verifier": holders.verifier}
            | {"verdict": rounds.DENY if fault else rounds.APPROVE}
            | {"reason": fault.reason if fault else "The roles agree."}
        )
    differs = len({each["verdict"] for each in cells}) > 1
    return {
        "cells": cells,
        "signal": "tier_dependent_spec" if differs else None,
        "next_step": _REMEDY if differs else None,
    }
