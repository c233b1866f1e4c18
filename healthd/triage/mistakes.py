"""Name the common mistake behind an error, so that the cause and the advice fit it.

This comes after classification, and changes neither the category nor the signature, which records depend on.
"""

import re

from healthd.triage.classify import Diagnosis
from healthd.triage.cleaning import visible_lines, without_noise
from healthd.triage.patterns import Text
from healthd.triage.rules import TEST, Rule, grammar, rules

_LINES_OF_A_FAILURE = 40
_COMPARISON = re.compile(r"\bAssertionError\b|^E +assert |^Expected: ", re.MULTILINE)


def explained(diagnosis: Diagnosis, output: str) -> Diagnosis:
    cause = diagnosis.rule
    # A user's own rule is none of the built-in ones, whatever it is called.
    if cause and cause not in rules("causes"):
        return diagnosis
    possible = [
        rule
        for rule in rules("mistakes")
        if (not rule.categories or diagnosis.category in rule.categories) and (not cause or cause.name in rule.refines)
    ]
    whole = Text(visible_lines(output) if possible else ())
    root = Text(diagnosis.root.split("\n"))
    places = [_without_titles(root), _first_failure(whole)] if diagnosis.category == TEST else [root]
    if diagnosis.category == TEST and _COMPARISON.search(diagnosis.root):
        # The values that a test compares may quote any error.
        possible = [rule for rule in possible if rule.categories == [TEST]]
    for place in places:
        for rule in possible:
            if rule.match.search(whole if rule.anywhere else place) and not rule.unless.search(place):
                return diagnosis._replace(rule=_with_words(rule))
    return diagnosis


def _without_titles(text: Text) -> Text:
    """A test's name proves nothing. pytest's summary gives the reason after it."""
    titles = set(grammar("failed_tests").line_numbers(text))
    return Text(
        line.partition(" - ")[2] * line.startswith(("FAILED ", "ERROR ")) if number in titles else line
        for number, line in enumerate(text.lines)
    )


def _first_failure(whole: Text) -> Text:
    """Some runners give the reason well below the test's name."""
    start = next(iter(grammar("failed_tests").line_numbers(whole)), 0)
    return _without_titles(without_noise(Text(whole.lines[start : start + _LINES_OF_A_FAILURE])))


def _with_words(rule: Rule) -> Rule:
    """A mistake with no advice is more wordings of the rule that has its name."""
    return next(one for one in (*rules("mistakes"), *rules("causes")) if one.name == rule.name and one.advice)
