"""Files that are whole, but larger than their agent can take."""

import os
import re
import stat
from collections.abc import Iterator
from typing import NamedTuple

from healthd.checks import Check
from healthd.layouts.load_limits import Cut, LoadLimit
from healthd.model import MAX_FILE_BYTES, Finding, Role
from healthd.model.codes.limits import CONFIG_TOO_LARGE, PARTLY_LOADED
from healthd.probes.disks import in_words
from healthd.probes.files import or_none, signature
from healthd.redact import mask
from healthd.system import clock
from healthd.system.deadline import status_of
from healthd.workspace.scope import Memo, Scope

_FRESH_SECONDS = 290
_HEADINGS_NAMED, _LONGEST_HEADING = 6, 60
_HEADING_OR_CODE = r"(?m)^ {0,3}(?:(```|~~~)(?s:.*?)(?:^ {0,3}\1|\Z)|#{1,6}[ \t]+(\S.*))"


class _Look(NamedTuple):
    at: float
    signatures: list[int | None]
    findings: list[Finding]


_LOOKS = Memo[dict[LoadLimit, _Look]](dict)


@Check("config-size", "config", applies=lambda scope: bool(scope.inventory.of_role(Role.CONFIG)), after_change=True)
def check_config_size(scope: Scope) -> Iterator[Finding]:
    """No config is so large that its agent hangs."""
    for config in scope.inventory.of_role(Role.CONFIG):
        status = or_none(status_of, config.path)
        if status and stat.S_ISREG(status.st_mode) and status.st_size > MAX_FILE_BYTES:
            size = f"is over {MAX_FILE_BYTES >> 20} MiB: it takes {in_words(status.st_size)}"
            yield Finding(CONFIG_TOO_LARGE, f"The config {scope.show(config.path)} {size}.", config.path)


@Check("load-limits", "workspace", after_change=True)
def check_load_limits(scope: Scope) -> list[Finding]:
    """Instructions and memory indexes are no longer than what their agent loads."""
    before, looks = _LOOKS[scope], {}
    for limit in scope.inventory.declared(LoadLimit):
        signatures, look = list(map(signature, limit.inputs)), before.get(limit)
        if look is None or look.signatures != signatures or clock.now() - look.at > _FRESH_SECONDS:
            look = _Look(clock.now(), signatures, [_finding(scope, cut) for cut in limit.cuts()])
        looks[limit] = look
    _LOOKS[scope] = looks
    # Several of an agent's personas may share a folder.
    return list({one.message: one for look in looks.values() for one in look.findings}.values())


def _finding(scope: Scope, cut: Cut) -> Finding:
    text, end = cut.text, len(cut.text[: cut.end].rstrip())
    first, last = text.count("\n", 0, cut.start) + 1, text.count("\n", 0, end) + 1
    about = "" if cut.is_exact else "about "
    part = f"{about}lines {first:,} to {last:,} are cut"
    if first >= last:
        part = f"line {first:,} is cut"
    if not text[: cut.start].strip() and end >= len(text.rstrip()):
        part = "none of it is loaded"
    message = f"{scope.show(cut.path)} {cut.limit}, so {part}{_headings(scope, cut)}."
    return Finding(PARTLY_LOADED, message, cut.path, line=first, advice=cut.advice, impact=cut.impact)


def _headings(scope: Scope, cut: Cut) -> str:
    # A cloned link must not bring the text of some other file into a report.
    if os.path.islink(cut.path) and not scope.may_copy(os.path.realpath(cut.path)):
        return ""
    found = [match for match in re.finditer(_HEADING_OR_CODE, cut.text.replace("\ufeff", " ", 1)) if match[2]]
    gone = [_quoted(match[2]) for match in found if cut.start < match.end() and match.start() < cut.end]
    if not gone:
        return "".join([f", under {_quoted(match[2])}" for match in found if match.end() <= cut.start][-1:])
    more = f" and {len(gone) - _HEADINGS_NAMED:,} more" if len(gone) > _HEADINGS_NAMED else ""
    return f", with the heading{'s' * (len(gone) > 1)} {', '.join(gone[:_HEADINGS_NAMED])}{more}"


def _quoted(heading: str) -> str:
    # Masked first, since a secret that is cut short no longer looks like one.
    title = mask(heading[:1000].strip().rstrip("#").strip())
    return f'"{title}"' if len(title) <= _LONGEST_HEADING else f'"{title[: _LONGEST_HEADING - 3]}..."'
