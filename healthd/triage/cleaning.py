"""Turn a tool's raw output into the lines that a terminal would show, and blank out the noise among them."""

import re

from healthd.triage.patterns import Text
from healthd.triage.rules import grammar

MAX_BYTES = 32 * 2**20
_MAX_LINE = 1200
_MAX_LINES = 3000
_ENDS = 300
_AROUND = 12
_ESCAPES = re.compile(r"\x1b(?:\[[0-?]{0,60}[ -/]?[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|[()][A-Z0-9]|[=>78M])")
_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ufeff]")
# What CI services, `docker build`, `docker compose` and monorepo runners put before each line.
_PREFIX = re.compile(
    r"\d{4}-\d\d-\d\dT[\d:.]{8,20}Z (?:##\[error\])?|#\d{1,3} \d+\.\d+ |[a-z][\w.-]{0,40}[-_]\d{1,2} +\| "
    r"|@?[a-z][\w/-]{0,40}:(?:build|test|lint|typecheck): "
)
_ALARMS = ("err", "fail", "fatal", "exception", "panic", "denied", "traceback", "cannot", "not found", "not ok")
_CARETS = re.compile(r"[\s|│┃.-]*[~^][\s~^-]*$")


def visible_lines(text: str) -> list[str]:
    text = _CONTROLS.sub("", _ESCAPES.sub("", text)).encode(errors="replace").decode()
    return [_visible(line) for line in _worth_reading(text.split("\n"))]


def _visible(line: str) -> str:
    # A progress bar rewrites its line.
    line = line.rstrip().rpartition("\r")[2]
    if len(line) > _MAX_LINE:
        line = f"{line[: _MAX_LINE - 400]} … {line[-400:]}"
    prefix = _PREFIX.match(line)
    return line[prefix.end() :] if prefix else line


def _worth_reading(lines: list[str]) -> list[str]:
    """Of very long output: both ends, and the lines around the first and the last alarms of each form."""
    if len(lines) <= _MAX_LINES:
        return lines
    no_digits = dict.fromkeys(range(ord("0"), ord("9") + 1))
    forms: dict[str, int] = {}
    for number, line in enumerate(lines):
        lower = line[:_MAX_LINE].lower()
        if any(word in lower for word in _ALARMS):
            forms.setdefault(lower.translate(no_digits), number)
    alarms = list(forms.values())
    noise = set(grammar("chatter").line_numbers(Text(lines[number][:200] for number in alarms[:50_000])))
    alarms = [number for index, number in enumerate(alarms) if index not in noise]
    kept = {*range(_ENDS), *range(len(lines) - _ENDS, len(lines))}
    for number in (*alarms[:40], *alarms[-40:]):
        kept.update(range(max(number - _AROUND, 0), min(number + 2 * _AROUND, len(lines))))
    return [lines[number] for number in sorted(kept)]


def without_noise(text: Text) -> Text:
    """The same lines, with stack frames, quoted source, warnings and chatter left blank."""
    lines = text.lines
    noise = {*grammar("frames").line_numbers(text), *grammar("chatter").line_numbers(text)}
    noise.update(grammar("source").line_numbers(text))
    for number, line in enumerate(lines):
        if ("^" in line or "~" in line) and _CARETS.match(line.replace("   ", "")):
            noise.add(number)
            if number and not grammar("diagnostics").search(Text([lines[number - 1]])):
                noise.add(number - 1)
        elif line.lstrip().startswith('File "'):
            noise.update(_echo_under(lines, number))
    return Text("" if number in noise else line for number, line in enumerate(lines))


def _echo_under(lines: list[str], frame: int) -> range:
    """Python quotes a frame's source, indented further."""
    end = frame + 1
    while end < min(len(lines), frame + 12) and indent(lines[end]) > indent(lines[frame]):
        end += 1
    return range(frame + 1, end)


def indent(line: str) -> int:
    return len(line) - len(line.lstrip(" \t|"))
