"""Tell tests that the machine stopped, as a full disk does, from tests that only speak of such things."""

import re

from healthd.triage.cleaning import without_noise
from healthd.triage.patterns import Text
from healthd.triage.root_error import Root
from healthd.triage.rules import Rule, grammar, rules

# pytest quotes a test's source at this margin.
_QUOTED = re.compile(r" {4,}(?:(?:def|raise|assert|with|except|return) |[#@]|[\w.]+(?: = |\())")
_RAISED = re.compile(r"\b(?:raise \w+\(|raise Memory|throw new |side_effect\b|mockRejectedValue)")
_WHOLE_FILE = re.compile(r"\s*FAIL\s+\S+(?:\s+\(?[\d.]+ ?m?s\)?)?\s*")
_REASON = re.compile(r"(?<=^FAILED )(.*?) - .*|(?<=^ERROR )(.*?) - .*")


def what_stopped_tests(root: Root, text: Text) -> Rule | None:
    suspects = [rule for rule in rules("causes") if rule.stops_tests and rule.match.search(text)]
    if not suspects:
        return None
    names = grammar("failed_tests").line_numbers(text)
    heads = (text.lines[number] for number in names if not _WHOLE_FILE.fullmatch(text.lines[number]))
    titles = Text(_REASON.sub(r"\1\2", head).replace("_", " ") for head in heads)
    if titles.lines and len(grammar("exhaustion_tests").line_numbers(titles)) == len(titles.lines):
        return None
    reported = _reported(root, text, names)
    source = Text(line for line in text.lines if _QUOTED.match(line) or _RAISED.search(line))
    for rule in suspects:
        lines = [Text([reported.lines[number]]) for number in rule.match.line_numbers(reported)]
        if lines and not any(map(grammar("staged").search, lines)) and not rule.match.search(source):
            return rule
    return None


def _reported(root: Root, text: Text, names: list[int]) -> Text:
    """What is said of the failures: neither source, nor warnings, nor the output of tests that passed."""
    failed, passed = set(names), set(grammar("passed_tests").line_numbers(text))
    lines, is_failure = [], not names
    for number, line in enumerate(without_noise(text).lines):
        is_failure = number in failed or (is_failure and not (names and number in passed))
        is_title = number in failed and not _REASON.search(line)
        if (is_failure or line in root.lines) and not is_title and not _QUOTED.match(line):
            lines.append(line)
    return Text(lines)
