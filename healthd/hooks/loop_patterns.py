"""Tell a loop from polling, batch work and progress."""

import re
from typing import NamedTuple

from healthd.hooks.loop_calls import READERS
from healthd.hooks.loop_trail import EDITED, FAILED, PASSED, STEPS_TO_A_LOOP, Step

OUTAGE = "lasting-outage"
"""The loop that a transient error makes if it does not pass."""
STEPS_TO_AN_OUTAGE = 10
_POLLS_TO_AN_OUTAGE = 30
_POLL_SECONDS = 60
_FILES_OF_A_LOST_GOAL = 5
_WAITS = re.compile(r"(?:^|[\s;&|(])(?:sleep|wait|watch|until)\b|^$|^(?:BashOutput|TaskOutput|write_stdin)\b")
_INSTALLS = re.compile(r"\b(?:install|i|add|get|require|sync)\b")
_ITEM = re.compile(r"^[^-].*\.[A-Za-z]\w{0,7}['\"]?$|^(?!-).*(?<![=.\d@:])\d+/?['\"]?$")
_PROBES = READERS | {"curl", "wget", "gh", "kubectl", "docker", "aws", "nc", "ping", "systemctl", "Read", "read_file"}
_LOOKS = READERS | {"Read", "Grep", "Glob", "read_file", "TodoWrite", "cd", "pwd", "sleep", "healthd"}


class Loop(NamedTuple):
    name: str
    times: int
    was_told: bool
    """An earlier step has had a warning of it."""
    tried: list[str]
    files: list[str]


def find_loop(steps: list[Step]) -> Loop | None:
    """The loop that the last step is part of."""
    if steps[-1].kind != FAILED:
        return None
    repeats = _repeats(steps)
    if "transient" in steps[-1].traits:
        kinds = [(OUTAGE, repeats, STEPS_TO_AN_OUTAGE)]
    else:
        kinds = [("cascading-dependencies", _cascade(steps), STEPS_TO_A_LOOP), ("", repeats, STEPS_TO_A_LOOP)]
    retries = _retries(steps)
    is_polling = bool(retries) and any(_WAITS.search(step.command) for step in steps[retries[0] :])
    kinds.append((OUTAGE, retries, _POLLS_TO_AN_OUTAGE if is_polling else STEPS_TO_AN_OUTAGE))
    for name, indexes, least in kinds:
        if len(indexes) >= least:
            since = steps[indexes[0] :]
            files = list(dict.fromkeys(step.command.partition(" ")[2] for step in since if step.kind == EDITED))
            return Loop(name or _name(steps[-1], files), len(indexes), len(indexes) > least, actions(since), files)
    return None


def actions(steps: list[Step]) -> list[str]:
    """The commands and edits, without those that only read."""
    return list(dict.fromkeys(step.command for step in steps if step.kind != PASSED or _changes(step)))


def _changes(step: Step) -> bool:
    words = step.command.rpartition("&&")[2].split()
    is_look = not words or words[0] in _LOOKS or not {"status", "log", "diff", "show", "list"}.isdisjoint(words[1:2])
    return not is_look or " > " in step.command or "-i" in words


def _name(last: Step, files: list[str]) -> str:
    if "unclear" in last.traits:
        return "unclear-error"
    return "lost-goal" if len(files) >= _FILES_OF_A_LOST_GOAL else "same-fix-variations"


def _repeats(steps: list[Step]) -> list[int]:
    """The times that the last error has come since there was progress."""
    last = steps[-1]
    found: list[int] = []
    for index, step in enumerate(steps):
        if step.kind != FAILED:
            if any(steps[earlier].key == step.key for earlier in found):
                found = []
        elif step.signature == last.signature:
            has_fewer_errors = all(step.count < steps[earlier].count for earlier in found)
            if found and has_fewer_errors and step.key == steps[found[-1]].key:
                found = []
            if found and (_is_poll(steps[found[-1] : index + 1]) or _is_next_item(steps[found[-1]], step)):
                found.pop()
            found.append(index)
    return found


def _retries(steps: list[Step]) -> list[int]:
    """The times in a row that the last command has timed out or met a transient error, whatever it printed."""
    found: list[int] = []
    for index, step in enumerate(steps):
        if step.key == steps[-1].key:
            found = [*found, index] if step.kind == FAILED and "transient" in step.traits else []
    return found


def _is_poll(steps: list[Step]) -> bool:
    """Whether the agent only waited between one failure and its repeat, and tried no fix."""
    first, *between, last = steps
    if "verdict" in last.traits or "dependency" in last.traits or any(step.kind == EDITED for step in between):
        return False
    is_slow_probe = last.at - first.at >= _POLL_SECONDS and first.key == last.key and last.command.split()[0] in _PROBES
    return "waiting" in last.traits or is_slow_probe or any(_WAITS.search(step.command) for step in (*between, last))


def _is_next_item(one: Step, other: Step) -> bool:
    """The same command on another file, folder, address or number. A fix would change the program or its flags."""
    words, others = one.command.split(), other.command.split()
    if len(words) != len(others) or words[:1] != others[:1] or "dependency" in other.traits:
        return False
    changed = [pair for pair in zip(words, others, strict=True) if pair[0] != pair[1]]
    are_values = any(
        before.startswith("--")
        and word != again
        and word.isdigit()
        and not re.search("id|page|item|index|shard", before)
        for before, word, again in zip(words, words[1:], others[1:], strict=False)
    )
    return bool(changed) and not are_values and all(_are_two_items(*pair) for pair in changed)


def _are_two_items(one: str, other: str) -> bool:
    (folder, _, name), (other_folder, _, other_name) = (word.rstrip("/").rpartition("/") for word in (one, other))
    are_siblings = folder == other_folder and folder.strip(".") and not folder.endswith("bin") and one[0] != "-"
    return name != other_name and bool(are_siblings or (_ITEM.match(one) and _ITEM.match(other)))


def _cascade(steps: list[Step]) -> list[int]:
    """The latest failures, if each lacked another dependency after a fix for the one before."""
    found: list[int] = []
    for index, step in enumerate(steps):
        if step.kind != FAILED:
            if any(steps[earlier].key == step.key for earlier in found):
                found = []
        elif "dependency" in step.traits and all(steps[earlier].signature != step.signature for earlier in found):
            since = steps[found[-1] : index + 1] if found else []
            is_fixed = any(one.kind == EDITED or _INSTALLS.search(one.command) for one in since[1:])
            # A compiler that lists them all, and lists fewer each time, uncovers nothing.
            goes_on = since and (since[0].key == step.key or is_fixed) and step.count >= since[0].count
            found = [*found, index] if goes_on else [index]
        elif "dependency" not in step.traits and found and step.key == steps[found[-1]].key:
            found = []
    return found if found[-1:] == [len(steps) - 1] else []
