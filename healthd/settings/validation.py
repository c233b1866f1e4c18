"""Validate settings with pydantic: in this process, or for a process that lives long, in a passing child."""

import contextlib
import functools
import pickle
import select
import subprocess
import sys
import threading
from typing import Any

from healthd.model.table import validated
from healthd.settings.model import Base, Settings, sections

_CHILD_LINGERS_SECONDS = 0.5
_child: "_Child | None" = None


def validate(table: dict[str, Any]) -> Settings | str:
    """The settings, or what is wrong with them."""
    return _child.validate(pickle.dumps(table)) if _child else _validate_here(table)


def keep_pydantic_apart() -> None:
    global _child
    _child = _Child()


def _validate_here(table: dict[str, Any]) -> Settings | str:
    known = {section.key: section for section in sections()}
    base = validated(Base, {key: value for key, value in table.items() if key not in known}, noun="setting")
    if isinstance(base, str):
        return base
    tables = {}
    for key in known.keys() & table.keys():
        section = validated(known[key], table[key], key, "setting")
        if isinstance(section, str):
            return section
        tables[known[key]] = section
    return Settings(**vars(base), tables=tables)


class _Child:
    """One child serves a run of requests, as when a hundred workspaces start, and then exits."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self.validate = functools.lru_cache(maxsize=256)(self._validate)

    def _validate(self, request: bytes) -> Settings | str:
        with self._lock:
            # The first try may meet a child that is just leaving.
            for _ in range(2):
                with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
                    return self._ask(request)
                self._process = None
        return _validate_here(pickle.loads(request))

    def _ask(self, request: bytes) -> Settings | str:
        if self._process is None:
            # -P keeps a cloned repository's own `fallbacks` or `healthd` off the path.
            command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            # Without a thread, the next Popen reaps it.
            with contextlib.suppress(RuntimeError):
                threading.Thread(target=self._process.wait, daemon=True).start()
        assert self._process.stdin is not None and self._process.stdout is not None
        self._process.stdin.write(request)
        self._process.stdin.flush()
        answer: Settings | str = pickle.load(self._process.stdout)
        return answer


def serve() -> None:
    with contextlib.suppress(EOFError, BrokenPipeError, KeyboardInterrupt):
        while select.select([sys.stdin], [], [], _CHILD_LINGERS_SECONDS)[0]:
            sys.stdout.buffer.write(pickle.dumps(_validate_here(pickle.load(sys.stdin.buffer))))
            sys.stdout.buffer.flush()
