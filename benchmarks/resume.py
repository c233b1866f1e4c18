"""Does healthd say of a damaged transcript what the real agent shows, and does its mend help?

The real Claude Code and Codex each hold a session of three turns with a stub model. Each kind of damage is done to a
copy of that home, and the session is resumed. What the model is then sent tells which turns were read. Where healthd
recommends a mend, the session is resumed once more, after `recover --yes`.

healthd is right if it says "does not resume" exactly where the agent fails, says "without" exactly where the agent
leaves out a record that is whole, warns in both cases, and if each mend leaves a session that resumes with all of them.

Then content is planted that the model's API refuses. healthd is right if it says that every request fails exactly where
the agent sends it on, warns of a lone surrogate and of a result without its call, says nothing of the rest, and if
after each mend every turn is sent and none of that content.
"""

import datetime
import json
import re
import shutil

from benchmarks.base.figure import Figure
from tests.support.real_agents import Use, run_agent
from tests.support.transcripts import backdate

_TURNS = ("ALPHA", "BRAVO", "CHARLIE")
_ECHO = "echo RESULT$((1+1))"
_AGENTS = {
    "claude": (".claude/projects/*/*.jsonl", b'"uuid"', Use("Bash", {"command": _ECHO}), ["--allowedTools", "Bash"]),
    "codex": (".codex/sessions/**/rollout-*.jsonl", b'"response_item"', Use("exec_command", {"cmd": _ECHO}), []),
}


def measure(world, quick):
    for agent in _AGENTS:
        session = _Session(world, agent)
        cases = list(_damage(session))[: 2 if quick else None]
        right = sum(session.is_judged_rightly(*case) for case in cases)
        name = f"{agent}: kinds of damage judged as the agent shows, of {len(cases)}"
        yield Figure(name, right, "kinds", at_least=len(cases))
        cases = list(_content(session))[: 2 if quick else None]
        right = sum(session.is_content_judged_rightly(*case) for case in cases)
        name = f"{agent}: kinds of content judged as the agent shows, of {len(cases)}"
        yield Figure(name, right, "kinds", at_least=len(cases))
        shutil.rmtree(world.home)
        world.home.mkdir()


def _damage(session):
    """A name, the damaged bytes, and the turns whose own record is destroyed."""
    lines = session.lines
    second, third, call = session.line_of("BRAVO"), session.line_of("CHARLIE"), session.line_of(_ECHO)

    def put(at, line):
        return b"".join([*lines[:at], line, *lines[at + 1 :]])

    def cut(at):
        return put(at, lines[at][:60].ljust(len(lines[at]) - 1) + b"\n")

    yield "a cut record in the middle", cut(second), ["BRAVO"]
    yield "a cut line, then a record on it", put(second - 1, lines[second - 1][:60].ljust(len(lines[second - 1]))), []
    yield "NULs, then a record on their line", put(second - 1, b"\0" * len(lines[second - 1])), []
    yield "a record, then NULs on its line", put(second, lines[second][:-1] + b"\0" * 9 + b"\n"), []
    yield "a record, then a cut one on its line", put(second, lines[second][:-1] + lines[second][:60] + b"\n"), []
    yield "a cut record that is no turn", cut(second - 1), []
    yield "a cut tool call", cut(call), []
    yield "a cut last line", b"".join(lines[:third]) + lines[third][:60], ["CHARLIE"]
    yield "NULs at the end", b"".join(lines) + b"\0" * 500, []
    yield "a cut first line", cut(0), []
    yield "only NULs", b"\0" * 500, _TURNS
    # No byte is there to spare, so in a rollout this cannot be mended.
    yield "two records on one line", put(second - 1, lines[second - 1][:-1]), ["BRAVO"] * (session.agent == "codex")
    for seconds in (4, 6) if session.agent == "claude" else ():
        spaced = _spaced(cut(second).splitlines(keepends=True), seconds)
        yield f"a cut record between two that are {seconds} s apart", b"".join(spaced), ["BRAVO"]


def _content(session):
    """A name, the bytes, and whether it is a warning even if the agent keeps it back."""
    lines = session.lines
    second, call, result = map(session.line_of, ("BRAVO", _ECHO, "RESULT2"))

    def put(at, line):
        return b"".join([*lines[:at], line, *lines[at + 1 :]])

    def edited(at, edit):
        record = json.loads(lines[at])
        edit(record["message"]["content"])
        return put(at, json.dumps(record).encode() + b"\n")

    yield "a lone surrogate", put(second, lines[second].replace(b"BRAVO", rb"BRAVO\ud83d")), True
    yield "a result without its call", put(call, lines[call].replace(b"toolu_", b"other_")), True
    yield "a pair, and a backslash", put(second, lines[second].replace(b"BRAVO", rb"BRAVO\ud83d\ude00\\ud83d")), False
    if session.agent == "codex":
        yield "a call without its result", put(result, b"\n"), False
        return
    empty = {"type": "text", "text": ""}
    yield "a call without its result", edited(result, lambda blocks: blocks[0].update(empty, text="x")), False
    yield "empty text in a message", edited(call, lambda blocks: blocks.insert(0, empty)), False
    yield "a result twice", edited(result, lambda blocks: blocks.append(blocks[0])), False
    yield "a long name of a tool", edited(call, lambda blocks: blocks[0].update(name="x" * 250)), False
    yield "empty text in a result", edited(result, lambda blocks: blocks[0].update(content=[empty])), True
    yield "an empty error", edited(result, lambda blocks: blocks[0].update(content="", is_error=True)), True


def _is_refusable(sent):
    """By the rules that the API's errors state in users' reports."""
    parts = [part for item in sent for part in (item["content"] if type(item.get("content")) is list else [item])]
    calls = [part.get("call_id") or part["id"] for part in parts if part.get("type") in ("tool_use", "function_call")]
    results = [part for part in parts if part.get("type") in ("tool_result", "function_call_output")]
    text = json.dumps(sent, ensure_ascii=False)
    return (
        sorted(calls) != sorted(part.get("call_id") or part["tool_use_id"] for part in results)
        or any(part.get("is_error") and not part["content"] for part in results)
        or bool(re.search('[\ud800-\udfff]|"type": "text", "text": ""|"name": "x{201}', text))
    )


def _spaced(lines, seconds):
    """The stub model answers at once, where people and real models take a while."""
    at, out = datetime.datetime(2026, 1, 1), []
    for line in lines:
        at += datetime.timedelta(seconds=seconds * (b'"uuid":' in line))
        out.append(re.sub(rb'"timestamp":"[^"]*"', f'"timestamp":"{at.isoformat()}.000Z"'.encode(), line))
    return out


class _Session:
    def __init__(self, world, agent):
        self.agent, self._world = agent, world
        pattern, self._turn_mark, use, allowing = _AGENTS[agent]
        start = json.loads(run_agent(world, agent, prompt="ALPHA").out.splitlines()[0])
        self._resume = ["--resume", start["session_id"]] if agent == "claude" else ["resume", start["thread_id"]]
        run_agent(world, agent, [use], arguments=[*self._resume, *allowing], prompt="BRAVO")
        run_agent(world, agent, arguments=self._resume, prompt="CHARLIE")
        [self._path] = world.home.glob(pattern)
        lines = self._path.read_bytes().splitlines(keepends=True)
        self.lines = _spaced(lines, 20) if agent == "claude" else lines
        self._copy = shutil.copytree(world.home, world.base / f"{agent}-home", symlinks=True)

    def line_of(self, word):
        return next(at for at, line in enumerate(self.lines) if self._turn_mark in line and word.encode() in line)

    def is_judged_rightly(self, name, damaged, destroyed):
        whole = [turn for turn in _TURNS if turn not in destroyed]
        self._plant(damaged)
        [finding] = (one for one in self._world.json("diagnose")["findings"] if one["code"] == "transcript.damaged")
        read = self._turns_read()
        is_right = ("does not resume" in finding["impact"]) == (read is None)
        is_right &= ("without" in finding["impact"]) == (read not in (whole, None))
        is_right &= finding["severity"] == "warning" or read == whole
        self._plant(damaged)
        self._world.run("recover", "--yes")
        mended, after = self._path.read_bytes(), "no mend"
        if mended != damaged:
            after = self._turns_read()
            is_right &= after == whole and (self.agent != "codex" or len(mended) == len(damaged))
        else:
            is_right &= read in (whole, None)
        print(f"{self.agent}, {name}: read {read}; {finding['severity']}; then {after}{'' if is_right else ' WRONG'}")
        return is_right

    def is_content_judged_rightly(self, name, data, is_warned_of):
        self._plant(data)
        found = [one for one in self._world.json("diagnose")["findings"] if one["check"] == "transcripts"]
        fails = _is_refusable(self._sent())
        is_right = [one["severity"] for one in found] == ["warning"] * is_warned_of
        is_right &= any("so every request fails" in one["impact"] for one in found) == fails
        if found:
            self._plant(data)
            self._world.run("recover", "--yes")
            is_right &= self._path.read_bytes() != data and not _is_refusable(sent := self._sent())
            is_right &= all(turn in json.dumps(sent) for turn in _TURNS)
        print(f"{self.agent}, {name}: {'sent on' if fails else 'not sent'}{'' if is_right else ' WRONG'}")
        return is_right

    def _sent(self):
        request = run_agent(self._world, self.agent, arguments=self._resume).requests[-1]
        return request.get("messages") or request["input"]

    def _plant(self, data):
        shutil.rmtree(self._world.home)
        shutil.rmtree(self._world.state, ignore_errors=True)
        shutil.copytree(self._copy, self._world.home, symlinks=True)
        self._path.write_bytes(data)
        backdate(self._path)

    def _turns_read(self):
        """None if the agent does not resume."""
        run = run_agent(self._world, self.agent, arguments=self._resume)
        if run.status:
            return None
        sent = json.dumps(run.requests[-1].get("messages") or run.requests[-1]["input"])
        return [turn for turn in _TURNS if turn in sent]
