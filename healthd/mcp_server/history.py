"""`diff` and `restore` for a model: answers that fit its context, and a restore that only a person can set off."""

import datetime
from dataclasses import replace
from pathlib import Path
from typing import Any

from healthd.app.diff import diff
from healthd.app.file_change import FileChange
from healthd.app.history import timestamp
from healthd.app.restore import Restored, RestoreOptions, restore
from healthd.app.session import Session
from healthd.app.times import moment_in
from healthd.app.way_back import WayBack, ways_back
from healthd.errors import HealthdError
from healthd.mcp_server.consent import Shown
from healthd.model import Kind
from healthd.model.report import Action
from healthd.model.wording import counted
from healthd.probes.files import is_within, read_state
from healthd.redact import printable
from healthd.system import places

_MOST_FILES = 40
_MOST_VERSIONS = 5
_DIFF_CHARACTERS = 16_000
"""For all the diffs of one answer. Some clients refuse an answer of over 25,000 tokens."""
_MOST_FILES_ASKED = 12


def changes(session: Session, path: str, since: str, version: int) -> dict[str, Any]:
    found = diff(session, path or None, since or None, version or None)
    # What was lost matters more than what was added.
    listed = sorted(found.changes, key=lambda one: ("changed", "deleted", "added").index(one.change))[:_MOST_FILES]
    notes = list(found.notes)
    if left := len(found.changes) - len(listed):
        notes.append(f"{left:,} more changes are not listed. Give a narrower path to see them.")
    if not found.changes:
        notes.append("Nothing has changed since then. If the user saw a change, try an earlier time.")
    diffs = _cut_to_fit([one.diff() for one in listed])
    ways = [{key: value for key, value in way._asdict().items() if value} for way in ways_back(found)[:_MOST_FILES]]
    return {
        "workspace": str(session.root),
        "path": found.path and str(found.path),
        "since": timestamp(found.since),
        "changes": [
            {"path": str(one.path), "change": one.change, "diff": text, "versions": _versions_of(one)}
            for one, text in zip(listed, diffs, strict=True)
        ],
        "notes": notes,
        "to_restore": ways,
    }


def _versions_of(change: FileChange) -> list[dict[str, Any]]:
    versions = change.scope.store.versions.of(change.path)[:_MOST_VERSIONS]
    # Rounded up, so that a restore to that time gives this version and not the one before.
    return [{"version": one.id, "at": timestamp(one.at + 0.001)} for one in versions]


def _cut_to_fit(diffs: list[str]) -> list[str]:
    """The short ones stay whole, and the long ones share the rest of the room."""
    room, cut = _DIFF_CHARACTERS, list(diffs)
    for done, index in enumerate(sorted(range(len(diffs)), key=lambda index: len(diffs[index]))):
        text, share = diffs[index], room // (len(diffs) - done)
        if text[share:]:
            cut[index] = f"{text[:share]}\n[{len(text) - share:,} more characters are left out.]\n"
        room -= min(len(text), share)
    return cut


class Restore:
    """One call of the tool. Nothing but `carry_out` writes, and that only what a person was shown."""

    def __init__(self, session: Session, path: str, at: str, version: int) -> None:
        if at and version:
            raise HealthdError("usage", "Give at or version, not both.")
        self._session, self._path, self._at = session, path, at.strip()
        # An edit that healthd has not seen is in the plan like any other, and is backed up.
        self._options = RestoreOptions(version or None, moment_in(at) if at else None, force=True)

    def question(self) -> Shown | None:
        """Its words change with the plan and never with the clock, since the SDK ties the answer to them."""
        plan = self._plan()
        if not plan.actions:
            return None
        fingerprint, which = plan.actions[0].fingerprint or "", ""
        if self._at:
            ago = _is_age(self._at) and self._at[0].isdigit() and not self._at.lower().endswith("ago")
            which = f" as of {self._at}{' ago' * ago}"
        elif self._options.version:
            which = f" to version {self._options.version}"
        # A client may show only three lines, so whatever could cost the person something comes first.
        actions = sorted(plan.actions, key=lambda action: action.diff is None)
        replaced = sum(action.diff is not None for action in actions)
        counts = {"replaces": replaced, "brings back": len(actions) - replaced}
        effect = " and ".join(f"{verb} {counted(count, 'file')}" for verb, count in counts.items() if count)
        lines = [f"Restore {self._shown(plan.path)}{which}? This {effect}."]
        if lost := _lost_in(plan):
            lines.append(f"Not brought back: {'; '.join(lost[:_MOST_FILES_ASKED])}.")
        lines += [f"- {self._shown(one.path)}: {_effect_of(one)}" for one in actions[:_MOST_FILES_ASKED]]
        if rest := actions[_MOST_FILES_ASKED:]:
            lines.append(f"- And {len(rest):,} more.")
        lines.append(
            f"healthd keeps what is there now, and `healthd undo` takes this back (request {fingerprint[:8]})."
        )
        return Shown("\n".join(map(printable, lines)), fingerprint)

    def carry_out(self, agreed: Shown) -> dict[str, Any]:
        done = restore(self._session, self._path, replace(self._options, seen=[agreed.fingerprint]))
        return self._answer(done, "The user agreed. Read the restored files again. `healthd undo` takes it all back.")

    def rehearse(self) -> dict[str, Any]:
        return self._answer(self._plan(), "This is a dry run, so nothing was changed.")

    def leave_to_the_user(self, *, was_asked: bool) -> dict[str, Any]:
        plan = self._plan()
        why = "the user did not agree, or the client did not ask" if was_asked else "this client cannot ask the user"
        message = (
            f"Nothing was changed, because {why}. If they want this restore, they can run the command in a terminal."
            " Do not run it yourself, and do not rewrite the files."
        )
        waiting = [action.model_copy(update={"outcome": "needs_consent"}) for action in plan.actions]
        answer = self._answer(plan._replace(actions=waiting), message)
        return {**answer, "command": self._command(plan)} if waiting else answer

    def _plan(self) -> Restored:
        return restore(self._session, self._path, replace(self._options, dry_run=True))

    def _answer(self, restored: Restored, message: str) -> dict[str, Any]:
        listed = restored.actions[:_MOST_FILES]
        if not listed:
            message = "There is nothing to restore. To take back an edit, call diff, and give a time before it as `at`."
        if restored.actions[_MOST_FILES:] or restored.kept[_MOST_FILES:]:
            message += (
                f" The restore covers {len(restored.actions):,} files and keeps {len(restored.kept):,} newer ones;"
                f" at most {_MOST_FILES} of each are listed."
            )
        diffs = _cut_to_fit([action.diff or "" for action in listed])
        return {
            "workspace": str(self._session.root),
            "message": message,
            "actions": [{**one.model_dump(), "diff": text or None} for one, text in zip(listed, diffs, strict=True)],
            "kept": restored.kept[:_MOST_FILES],
            "lost": _lost_in(restored)[:_MOST_FILES],
        }

    def _command(self, plan: Restored) -> str:
        """It names the time itself, since an age will mean another by the time that the person runs it."""
        at, when = self._options.at, ""
        if at is not None:
            local = datetime.datetime.fromtimestamp(at).astimezone()
            when = local.isoformat(timespec="seconds" if _is_age(self._at) else "auto")
        replaced = (read_state(Path(one.path)) for one in plan.actions if one.path and one.diff is not None)
        is_unseen = any(
            now.kind is Kind.FILE and self._session.store.versions.read(now.sha) is None for now in replaced
        )
        return WayBack(str(plan.path), when, self._options.version).command + " --force" * is_unseen

    def _shown(self, path: Path | str | None) -> str:
        for top, start in ((self._session.root, ""), (Path(places.user_home()), "~/")):
            if path and is_within(path, top) and Path(path) != top:
                return f"{start}{Path(path).relative_to(top)}"
        return str(path)


def _is_age(time: str) -> bool:
    try:
        datetime.datetime.fromisoformat(time.upper())
    except ValueError:
        return True
    return False


def _effect_of(action: Action) -> str:
    if action.diff is None:
        return "comes back"
    if not action.diff.startswith("--- "):
        return action.diff.strip() or "is replaced"
    signs = [line[:1] for line in action.diff.split("\n")[2:]]
    return f"+{signs.count('+'):,} -{signs.count('-'):,} lines"


def _lost_in(restored: Restored) -> list[str]:
    return list(dict.fromkeys([*restored.lost, *(lost for action in restored.actions for lost in action.lost)]))
