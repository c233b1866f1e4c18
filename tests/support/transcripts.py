"""Transcripts in the shape that Claude Code writes."""

import json
import os
import time

from tests.support.world import write

SESSION = "3aec4d13-4203-4764-88e0-22857f54de7a"


def record(number, parent, content='Café \u2028 {"a": 1}', **more):
    fields = {
        "parentUuid": parent and f"u{parent}",
        "isSidechain": False,
        "cwd": "/work/shop",
        "sessionId": SESSION,
        "type": "user" if number % 2 else "assistant",
        "message": {"role": "user" if number % 2 else "assistant", "content": content},
        "uuid": f"u{number}",
    }
    return json.dumps({**fields, **more}, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"


def call(name):
    return {"type": "tool_use", "id": name, "name": "Bash", "input": {"command": "ls"}}


def result(name):
    return {"type": "tool_result", "tool_use_id": name, "content": "a b"}


LINES = [
    b'{"type":"summary","summary":"Shop","leafUuid":"elsewhere"}\n',
    record(1, None),
    record(2, 1, [call("t1")]),
    record(3, 2, [result("t1")]),
    record(4, 3),
    record(5, 4),
]
WHOLE = b"".join(LINES)


def plant(world, data, name=SESSION, age=3600):
    return backdate(write(world.home / f".claude/projects/-work-shop/{name}.jsonl", data), age)


def backdate(path, age=3600):
    os.utime(path, (time.time() - age,) * 2)
    return path
