"""Leave what hooks tell an agent: what is limited in each scope, and what healthd has changed there."""

import contextlib
import fnmatch
import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from healthd.app.hook_files import HookFiles, stamp
from healthd.model import Severity
from healthd.model.codes.guard import UNGUARDED
from healthd.model.report import Action, Report, ReportedFinding, as_acts
from healthd.probes.files import answers
from healthd.redact import mask, printable
from healthd.settings import FILE_NAME
from healthd.system import places
from healthd.system.deadline import remote_mount_of
from healthd.system.locks import lock_for, locked
from healthd.workspace.scope import Memo, Scope

_FINDINGS_KEPT = 4
_CHANGES_KEPT = 200
_LONGEST_LINE = 240
_POSTED = Memo[tuple[dict[str, object], int] | None](lambda: None)


def limits_in(scope: Scope, report: Report) -> dict[str, Any]:
    return {
        "root": str(scope.root),
        "wants_daemon": not any(fnmatch.fnmatchcase(UNGUARDED.name, code) for code in scope.settings.ignore.codes),
        "status": report.status,
        "safe": report.mode == "safe",
        "areas": {name: areas for name, areas in vars(report.capabilities).items() if name != "working"},
        **_troubles_in(report),
    }


def _troubles_in(report: Report) -> dict[str, Any]:
    grave = [one for one in report.findings if one.severity in (Severity.CRITICAL, Severity.WARNING)]
    if not grave:
        return {"count": 0, "lines": []}
    # Only now, since a healthy daemon has no use for it.
    from healthd.model.groups import group_findings

    groups = group_findings(grave)
    # One of each kind comes first, so that two missing files do not hide an outage.
    first = {group.codes[0]: group for group in reversed(groups)}
    shown = sorted(groups, key=lambda group: first[group.codes[0]] is not group)[:_FINDINGS_KEPT]
    lines = [_line(_with_examples(group.message, group.findings)) for group in shown]
    facts: dict[str, Any] = {"count": len(groups), "lines": lines}
    if critical := [group for group in groups if group.severity is Severity.CRITICAL]:
        worst = critical[0]
        facts["critical"] = {
            "line": f"{_line(worst.message)} {_line(worst.impact)}".rstrip(),
            "count": len(critical),
            "command": "healthd recover" if worst.offers else "healthd diagnose",
        }
    return facts


def _with_examples(message: str, findings: list[ReportedFinding]) -> str:
    """A sentence on files of several kinds names none, and a model needs somewhere to look."""
    places = {one.code: one.subject.place for one in reversed(findings) if one.subject}
    return f"{message} Among them: {', '.join(sorted(places.values()))}." if len(places) > 1 else message


def post(scope: Scope, report: Report) -> None:
    post_news(scope, report.actions)
    # Where nothing can be written, the store's own check says so, and a hook looks for itself.
    with contextlib.suppress(OSError):
        if scope.is_surveyed:
            _post_limits(HookFiles(str(scope.store.home)), scope, report)


def _post_limits(hook_files: HookFiles, scope: Scope, report: Report) -> None:
    files = [*scope.inventory.resources, places.user_settings_file(), str(scope.root / FILE_NAME)]
    healthy = scope.healthy.copy()
    is_local = remote_mount_of(str(scope.root)) is None and not scope.links
    files = [file for file in files if (is_local and file in healthy) or answers(file)]
    folders = sorted(filter(answers, scope.inventory.folders))
    facts = {**limits_in(scope, report), "stamp": stamp(files, folders, healthy)}
    file = hook_files.file("limits", str(scope.key))
    if os.path.exists(file) and _POSTED[scope] == (facts, os.stat(file).st_mtime_ns):
        os.utime(file)
    else:
        hook_files.write("limits", str(scope.key), {**facts, "files": files, "folders": folders})
    _POSTED[scope] = (facts, os.stat(file).st_mtime_ns)


def post_news(scope: Scope, actions: Sequence[Action]) -> None:
    acts = as_acts(action for action in actions if action.outcome == "applied" and action.id)
    if not acts:
        return
    hook_files, name = HookFiles(str(scope.store.home)), str(scope.key)
    with contextlib.suppress(OSError), locked(lock_for(scope.store.home, Path(hook_files.file("news", name))), wait=1):
        now = time.time_ns()
        news = [*hook_files.read("news", name).get("news", ()), *([now, _told(act)] for act in acts[-_CHANGES_KEPT:])]
        hook_files.write("news", name, {"news": news[-_CHANGES_KEPT:]})


def _told(act: list[Action]) -> str:
    *others, action = act
    name = os.path.basename(action.path or "")
    text = action.summary if others or name in action.summary else f"{action.path}: {action.summary}"
    lost = f" Lost: {'; '.join(action.lost)}." if action.lost else ""
    return f"{_line(text + lost)} (`healthd undo{'' if others else f' {action.id}'}` takes it back.)"


def _line(text: str) -> str:
    """A file's name may hold anything, and must not pass for a line of healthd's own."""
    text = printable(mask(text))
    return text if len(text) <= _LONGEST_LINE else text[: _LONGEST_LINE - 3] + "..."
