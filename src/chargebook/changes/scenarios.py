"""Runs Given/When/Then against the case that it names. Nothing in a folder is ever executed."""

import re
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from typing import Any

from gherkin import Compiler, Parser
from gherkin.errors import ParserError

from chargebook.changes.terms import comparisons, numbers_in, plain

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
    return [each for scenario in scenarios for each in _run(scenario["steps"], facts_of)]


def _run(steps: list[Any], facts_of: Callable[[str], Facts | None]) -> Iterator[str]:
    given = " ".join(each["text"] for each in steps if each["type"] == "Context")
    named = (facts_of(found[1] or found[0]) for found in _NAMES_A_CASE.finditer(given))
    if (facts := next((each for each in named if each is not None), None)) is None:
        raise UnboundError("it names no case that is in the folder")
    if not (outcomes := [each["text"] for each in steps if each["type"] == "Outcome"]):
        raise UnboundError("it has no Then")
    yield from (f"Then {each}" for each in outcomes if not _holds(each, facts))


def _holds(step: str, facts: Facts) -> bool:
    """What the case does not record does not hold."""
    numbers = numbers_in(dict(facts))
    if tests := list(comparisons(step, "a scenario", numbers)):
        return all(each.holds(numbers) for each in tests)
    if not (found := _SAYS.fullmatch(plain(step).strip())):
        raise UnboundError("a Then is not like `NAME is VALUE` or `NAME <= NUMBER`")
    name, wanted = found[1].lower().replace(" ", "_"), found[3]
    value = {key.lower(): each for key, each in facts.items()}.get(name)
    is_same = str(value).lower() == wanted.lower()
    if name in numbers and re.fullmatch(r"-?[0-9]+(?:\.[0-9]+)?", wanted):
        is_same = numbers[name] == Decimal(wanted)
    return value is not None and is_same != bool(found[2])
