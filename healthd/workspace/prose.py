"""What a text file has lost since an earlier version, and whether it is a blank template."""

import hashlib
import re

from fallbacks.formats import decode_text
from fallbacks.text import HEADING
from healthd.model.resource import BlankTemplate

_PLACEHOLDER = re.compile(
    r"(?i)(?:[-*+>]\s*)?(?:\*\*[^*]{1,40}:\*\*\s*)?"
    r"(?:|[-*_=]{3,}|\.\.\.|\[ \]|<!--.*-->|_[^_].*_|\*[^*].*\*|\(.*\)|\[[^]]*\]|\{\{.*\}\}|(?:todo|tbd)\W*"
    r"|(?:add|describe|write|put) .{0,80} here\W*|fill (?:this|me|it) in\b.*|(?:nothing|no \w+) (?:here )?yet\W*)"
)


def lines_of(data: bytes) -> list[str]:
    """The lines that say something, whatever their ends and indentation."""
    return [line for line in map(str.strip, decode_text(data).split("\n")) if line]


def missing_lines(earlier: bytes, present: bytes) -> list[str]:
    kept = set(lines_of(present))
    return [line for line in lines_of(earlier) if line not in kept]


def share_missing(earlier: bytes, present: bytes) -> float:
    return sum(map(len, missing_lines(earlier, present))) / max(1, sum(map(len, lines_of(earlier))))


def headings(lines: list[str]) -> list[str]:
    return [line[found.end() :] for line in lines if (found := HEADING.match(line)) and line[found.end() :]]


def is_filler(line: str) -> bool:
    return bool(HEADING.match(line) or _PLACEHOLDER.fullmatch(line))


def template_lines(template: BlankTemplate, data: bytes) -> list[str]:
    """The blank template that the text starts with: one that its agent ships, or mere headings and placeholders."""
    lines, running = lines_of(data), hashlib.sha256()
    for count, line in enumerate(lines if template.digests else (), 1):
        running.update(f"{line}\n".encode())
        if running.hexdigest().startswith(template.digests):
            return lines[:count]
    return lines if all(map(is_filler, lines)) else []


def has_gone_blank(template: BlankTemplate, earlier: bytes, present: bytes) -> bool:
    written = [line for line in missing_lines(earlier, present) if not is_filler(line)]
    if not written:
        return False
    was, now = decode_text(earlier), decode_text(present)
    if (
        any(phrase in now and phrase not in was for phrase in template.phrases)
        and share_missing(earlier, present) > 0.5
    ):
        return True
    # Taking out the only rule that was ever added is an ordinary edit.
    is_more_than_a_rule = len(written) > 1 or bool(set(lines_of(present)) - set(lines_of(earlier)))
    return is_more_than_a_rule and template_lines(template, present) == lines_of(present)
