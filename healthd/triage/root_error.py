"""Find the root error among everything else that a tool printed."""

import re
from typing import NamedTuple

from healthd.triage.cleaning import indent, without_noise
from healthd.triage.patterns import Text
from healthd.triage.rules import TEST, Rule, grammar, rules

_NEARBY = 6
_AFTER = 120
_WIDTH = 80
_REST = re.compile(r"[a-z][a-z ,]*\.")
_CHAINED = ("During handling of the above", "The above exception was the direct")
_CAUSE = re.compile(r"\s*(?:Caused by:|\[cause\]|cause:)|\s{2,}")
_FIELD = re.compile(r" {2,6}(?:status|statusCode|httpStatusCode|code): \d")
_THROWN = re.compile(r"[\w.$]+(?: \[\w+\])?: ")
_UTILITY = re.compile(r"^[a-z][\w+-]{0,30}: \S+: ", re.MULTILINE)
_FAILED_COUNT = re.compile(r"\b(\d{1,6}) (?:tests? )?(?:failed|failing|failures?)\b")
_FUNCTION = re.compile(r'File ".*", line \d+, in (\w+)$')
# pytest quotes a test's source at this margin.
_QUOTED = re.compile(r" {4,}(?:(?:def|raise|assert|with|except|return) |[#@]|[\w.]+(?: = |\())")
_RAISED = re.compile(r"\b(?:raise \w+\(|raise Memory|throw new |side_effect\b|mockRejectedValue)")
_WHOLE_FILE = re.compile(r"\s*FAIL\s+\S+(?:\s+\(?[\d.]+ ?m?s\)?)?\s*")
_REASON = re.compile(r"(?<=^FAILED )(.*?) - .*|(?<=^ERROR )(.*?) - .*")


class Root(NamedTuple):
    lines: list[str]
    """What tells this fault from others, the most telling line first."""
    context: Text
    """What may say why: the root, and what belongs to it."""
    form: str
    """`test`, `diagnostic`, `exception`, `message`, or `unclear` where no line says what went wrong."""
    extent: int = 1
    """How many errors or failed tests there are."""
    function: str = ""
    reporter: Rule | None = None


def find_root(text: Text) -> Root:
    said = without_noise(text)
    summaries = set(grammar("summaries").line_numbers(said))
    said = Text("" if number in summaries else line for number, line in enumerate(said.lines))
    reporter = next((one for one in rules("reporters") if one.match.search(text) and not one.unless.search(text)), None)
    if reporter and reporter.category == TEST:
        root = _failed_tests(said, text)
    elif reporter:
        root = _diagnostic(said, grammar("diagnostics").line_numbers(said) or grammar("errors").line_numbers(said))
    else:
        root = _traceback(text, said) or _exception(text, said) or _findings(said)
    return (root or _message(said) or _unclear(text, said))._replace(reporter=reporter)


def _failed_tests(said: Text, text: Text) -> Root | None:
    names = grammar("failed_tests").line_numbers(said)
    claims = sorted({*grammar("assertions").line_numbers(said), *grammar("exceptions").line_numbers(said)} - {*names})
    if not names and not claims:
        return None
    # Source that a runner quotes stands before the line that it marks.
    claims = [number for number in claims if said.lines[number].startswith("E ")] or claims
    first = [number for number in claims if number < claims[0] + _NEARBY][:3]
    lines = [said.lines[number] for number in names[:1]]
    if first:
        lines += _with_continuation(said, first[0]) if len(first) == 1 else [said.lines[number] for number in first]
    elif names:
        lines = _with_continuation(said, names[0])
    # Output that went through `tail` names only the last of them.
    counted = map(int, _FAILED_COUNT.findall("\n".join(text.lines[-_NEARBY:])))
    return Root(lines, Text(lines), "test", max(len(names), 1, *counted))


def _diagnostic(said: Text, found: list[int]) -> Root | None:
    if not found:
        return None
    lines = _with_continuation(said, found[0])
    return Root(lines, Text(lines), "diagnostic", len(found))


def _findings(said: Text) -> Root | None:
    found = grammar("findings").line_numbers(said)
    # A program that logs where it is goes on to say why it failed.
    later = Text(said.lines[found[-1] + 1 :] if found else ())
    return None if grammar("errors").search(later) or _UTILITY.search(later.whole) else _diagnostic(said, found)


def _traceback(text: Text, said: Text) -> Root | None:
    """Python's last chain of exceptions. Its first is the root cause."""
    chain: list[int] = []
    function, is_chained, depth = "", False, None
    for number, line in enumerate(text.lines):
        bare = line.strip(" |")
        if bare.startswith(_CHAINED):
            is_chained = True
        elif bare.startswith('File "') and ", line " in bare:
            if depth is None and not is_chained:
                chain = []
            depth, is_chained = indent(line), False
            if not chain:
                function = found[1] if (found := _FUNCTION.match(bare)) else ""
        elif depth is not None and said.lines[number] and indent(line) < depth:
            chain.append(number)
            depth = None
    if not chain or _is_outlived(said, chain[-1]):
        return None
    lines = _with_continuation(said, chain[0]) + [said.lines[number] for number in chain[1:][-1:]]
    context = [said.lines[number] for number in chain[:-1]] + said.lines[chain[-1] : chain[-1] + _AFTER]
    return Root(lines, Text(context), "exception", function=function)


def _is_outlived(said: Text, number: int) -> bool:
    """Whether the program logged that exception, went on for long, and failed of something else."""
    later = Text(said.lines[number + 40 :])
    return bool(grammar("exceptions").search(later))


def _exception(text: Text, said: Text) -> Root | None:
    found = grammar("exceptions").line_numbers(said) or _above_stacks(text, said)
    if not found:
        return None
    start = len(found) - 1
    while start and (_CAUSE.match(said.lines[found[start]]) or _nothing_between(said, found[start - 1], found[start])):
        start -= 1
    first, last = found[start], found[-1]
    # A bare `Error:` is how many utilities start any message.
    if re.match(r"\s*[Ee]rror:", said.lines[first]) and _follows_an_error(said, first):
        return None
    lines = _with_continuation(said, first)
    if last != first and _CAUSE.match(said.lines[last]):
        lines.insert(0, said.lines[last])
    # Node prints an error's fields, and a request among them can fill hundreds of lines.
    fields = filter(_FIELD.match, said.lines[last + _AFTER :])
    return Root(lines, Text([*said.lines[first : last + _AFTER], *fields]), "exception")


def _above_stacks(text: Text, said: Text) -> list[int]:
    """Whatever its class is called, what was thrown stands just above its stack."""
    below = enumerate(text.lines[1:])
    return [number for number, line in below if line.startswith("    at ") and _THROWN.match(said.lines[number])]


def _nothing_between(said: Text, first: int, second: int) -> bool:
    return second - first < _NEARBY and sum(map(bool, said.lines[first + 1 : second])) <= 1


def _follows_an_error(said: Text, number: int) -> bool:
    return bool(grammar("errors").search(Text(said.lines[max(number - 2, 0) : number])))


def _message(said: Text) -> Root | None:
    """The last group of lines that complain. Earlier ones, the program got over."""
    complaints = grammar("complaints").line_numbers(said)
    errors = sorted({*grammar("errors").line_numbers(said), *grammar("diagnostics").line_numbers(said)})
    found = sorted({*errors, *complaints})
    if not found:
        return None
    end = found.index(errors[-1]) if errors else len(found) - 1
    start = end
    while start and found[start] - found[start - 1] <= _NEARBY and end - start < 60:
        start -= 1
    group = found[start:]
    telling = [number for number in group if number in errors] or group
    lines = _with_continuation(said, telling[0])
    others = [number for number in group if number < telling[0]][-1:] + telling[1:3]
    lines += [said.lines[number] for number in others if said.lines[number] not in lines]
    return Root(lines, Text(said.lines[max(group[0] - 2, 0) : group[-1] + _AFTER]), "message", len(telling))


def _unclear(text: Text, said: Text) -> Root:
    # Where nothing else went wrong, a warning is the best evidence.
    warnings = [text.lines[number] for number in grammar("chatter").line_numbers(text)]
    warnings = [line for line in warnings if "warn" in line.lower() and grammar("complaints").search(Text([line]))]
    if warnings:
        return Root(warnings[-1:], Text(warnings[-1:]), "unclear")
    lines = [line for line in said.lines if line.strip()][-2:] or [line for line in text.lines if line.strip()][-2:]
    return Root(lines[::-1], Text(lines), "unclear")


def _with_continuation(said: Text, number: int) -> list[str]:
    """A line, and those after it that finish what it says."""
    head = said.lines[number]
    after = "".join(said.lines[number + 1 : number + 2])
    # A sentence that was wrapped breaks elsewhere when a path in it is longer.
    if len(head) <= _WIDTH and head[-1:].isalpha() and len(head) + len(after) > _WIDTH - 20 and _REST.fullmatch(after):
        return [f"{head} {after}"]
    lines = [head]
    is_heading = head.endswith((":", "wrong", "):")) or "validation error" in head or head.startswith("ERROR in ")
    for line in said.lines[number + 1 : number + _NEARBY + 1]:
        if not line.strip():
            continue
        is_deeper = indent(line) > indent(head) or line.lstrip().startswith(("|", "> ", "symbol:", "╰─▶", "Caused by"))
        if len(lines) > 2 or not (is_deeper or is_heading) or (head.endswith("{") and is_deeper):
            break
        lines.append(line)
        is_heading = line.endswith(":")
    return lines


def what_stopped_tests(root: Root, text: Text) -> Rule | None:
    """Tells tests that the machine stopped, as a full disk does, from tests that only speak of such things."""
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
