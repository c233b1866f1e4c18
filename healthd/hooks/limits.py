"""A few lines on what is limited, for the start of a session."""

import time

from healthd.app.hook_files import HOME, Facts, HookFiles, stamp
from healthd.hooks.unguarded import notice
from healthd.system import places

_FRESH_SECONDS = 120
"""How long a report is trusted, since no file shows a change such as an outage. The daemon renews it sooner."""
_SHOWN = 4
_AREAS = {"unavailable": "Unavailable", "limited": "Limited", "unchecked": "Could not check"}


def limits(hook_files: HookFiles, folder: str, with_home: bool) -> tuple[str, str]:
    """For the model, and for the person. From the latest reports if they are still true, else from a new diagnosis."""
    scopes = [_root_of(hook_files, folder), *([HOME] if with_home else [])]
    posted = [hook_files.read("limits", scope) for scope in scopes]
    if not all(map(_still_holds, posted)):
        from healthd.hooks.diagnose_child import diagnose_in_child

        posted = diagnose_in_child(folder, with_home)
    wants_daemon = posted and posted[0].get("wants_daemon", True)
    unguarded = notice(places.state_home(), posted[0]["root"]) if wants_daemon else ""
    return "\n".join(filter(None, [_in_words(posted), unguarded])), _alert(posted)


def _root_of(hook_files: HookFiles, folder: str) -> str:
    known = hook_files.read("root", folder)
    return str(known["root"]) if known and known.get("stamp") == stamp([], known.get("folders", [])) else folder


def _still_holds(facts: Facts) -> bool:
    is_fresh = "stamp" in facts and abs(time.time() - facts["written"]) < _FRESH_SECONDS
    return is_fresh and facts["stamp"] == stamp(facts["files"], facts["folders"])


def _alert(posted: list[Facts]) -> str:
    """Only what is critical is worth a person's attention at every start."""
    # The file of an earlier release has no `critical`, but its gravest line comes first.
    critical = [
        facts.get("critical") or {"line": facts["lines"][0], "count": 1, "command": "healthd diagnose"}
        for facts in posted
        if facts["status"] == "critical" and facts["lines"]
    ]
    if not critical:
        return ""
    first, others = critical[0], sum(one["count"] for one in critical) - 1
    more = f" {others} more {'problem is' if others == 1 else 'problems are'} critical." if others else ""
    return f"healthd: {first['line']}{more} Run `{first['command']}` in a terminal."


def _in_words(posted: list[Facts]) -> str:
    posted = sorted(posted, key=lambda facts: facts["status"] != "critical")
    lines = list(dict.fromkeys(line for facts in posted for line in facts["lines"]))
    if not lines:
        return ""
    status = "critical" if posted[0]["status"] == "critical" else "degraded"
    heading = f"healthd: this workspace is {status}{', in safe mode' * any(facts['safe'] for facts in posted)}."
    for key, label in _AREAS.items():
        if areas := dict.fromkeys(area for facts in posted for area in facts["areas"][key]):
            heading += f" {label}: {', '.join(areas)}."
    hidden = len(lines[_SHOWN:]) + sum(facts["count"] - len(facts["lines"]) for facts in posted)
    closing = "Tell the user if this affects the work. `healthd diagnose` has details; `healthd recover` repairs."
    more = f"And {hidden} more. " if hidden else ""
    return "\n".join([heading, *(f"- {line}" for line in lines[:_SHOWN]), more + closing])
