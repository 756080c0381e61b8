"""Runs Given/When/Then against the case that it names. Nothing in a folder is ever executed."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any

from gherkin import Compiler, Parser
from gherkin.errors import ParserError

from chargebook.book.errors import ChargebookError
from chargebook.changes.thresholds import comparisons, name_of, numbers_in, plain

Facts = Mapping[str, Any]
_NAMES_A_CASE = re.compile(r"""(?i)\bcases/[^\s"'`]*\w|\bcase\s+["'`]?([^\s"'`]*\w)""")
_SAYS = re.compile(
    r"""(?i)(?:the |its )?(.+?) (?:is|should be|must be|equals) (not )?["']?(.*?)["']?\.?"""
)
_STEP = re.compile(r"(?im)^[\s*-]*(Given|When|Then|And|But)\b[*:]*(.*)")


class UnboundError(Exception):
    """It cannot be run, and so is no evidence."""


def is_scenario(text: str) -> bool:
    return {"given", "when", "then"} <= {each.lower() for each, _ in _STEP.findall(text)}


def failures(text: str, facts_of: Callable[[str], Facts | None]) -> list[str]:
    """The steps that do not hold. `facts_of` gives what is known of a case."""
    if not re.search(r"(?m)^\s*Feature:", text):
        steps = (f"{word.capitalize()} {rest.strip()}" for word, rest in _STEP.findall(text))
        text = "Feature: Notes\n" + re.sub("(?m)^Given", "Scenario:\nGiven", "\n".join(steps))
    try:
        document: Any = {**Parser().parse(text), "uri": ""}
        scenarios = Compiler().compile(document)
    except ParserError as error:
        raise UnboundError("it is not well-formed Gherkin") from error
    if not scenarios:
        raise UnboundError("it has no scenario")
    found, unbound = [], None
    for scenario in scenarios:
        try:
            for step, facts in _outcomes(scenario["steps"], facts_of):
                try:
                    found += [f"Then {step}"] * (not _holds(step, facts))
                except UnboundError as error:
                    unbound = error
        except UnboundError as error:
            unbound = error
    # A step that fails counts, whatever else cannot be run.
    if unbound and not found:
        raise unbound
    return found


def _outcomes(steps: list[Any], facts_of: Callable[[str], Facts | None]) -> list[tuple[str, Facts]]:
    given = " ".join(each["text"] for each in steps if each["type"] == "Context")
    named = (facts_of(found[1] or found[0]) for found in _NAMES_A_CASE.finditer(given))
    if (facts := next((each for each in named if each is not None), None)) is None:
        raise UnboundError("it names no case that is in the folder")
    if not (outcomes := [(each["text"], facts) for each in steps if each["type"] == "Outcome"]):
        raise UnboundError("it has no Then")
    return outcomes


def _holds(step: str, facts: Facts) -> bool:
    """What the case does not record does not hold."""
    numbers = numbers_in(dict(facts))
    with suppress(ChargebookError):
        if tests := list(comparisons(step, "a scenario", numbers)):
            return all(each.holds(numbers) for each in tests)
    if not (found := _SAYS.fullmatch(plain(step).strip())):
        raise UnboundError("a Then is not like `NAME is VALUE` or `NAME <= NUMBER`")
    name, wanted = name_of(found[1]), found[3]
    value = {name_of(key): each for key, each in facts.items()}.get(name)
    is_same = str(value).lower() == wanted.lower()
    if name in numbers and re.fullmatch(r"-?[0-9]+(?:\.[0-9]+)?", wanted):
        is_same = numbers[name] == Decimal(wanted)
    return value is not None and is_same != bool(found[2])
