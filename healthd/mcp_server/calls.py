"""Run a use case for a tool, and answer with the JSON that its command would print."""

import contextlib
import json
import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mcp.types import CallToolResult, TextContent, ToolAnnotations

from healthd.app.session import Session
from healthd.errors import code_and_message
from healthd.model import SCHEMA
from healthd.redact import mask

READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
# Every change has a backup, and one that loses anything of a person's asks first.
WRITES = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Place:
    """Where the server was started. No argument of a tool moves it."""

    start: Path
    home: bool

    @contextlib.contextmanager
    def session(self) -> Iterator[Session]:
        """A new one for each call, so that settings and the workspace's root are read afresh."""
        session = Session(self.start, home=self.home)
        with contextlib.closing(session.store.db):
            yield session

    def answer(self, work: Callable[[Session], dict[str, Any]]) -> CallToolResult:
        try:
            with self.session() as session:
                return _result(work(session))
        except Exception as error:
            _log.debug("A tool failed.", exc_info=True)
            code, message = code_and_message(error)
        return _result({"error": {"code": code, "message": mask(message)}}, is_error=True)


def _result(facts: dict[str, Any], *, is_error: bool = False) -> CallToolResult:
    # A file's name need not be UTF-8, but the protocol is.
    text = json.dumps({"schema": SCHEMA, **facts}, ensure_ascii=False).encode(errors="replace").decode()
    return CallToolResult(content=[TextContent(text=text)], structured_content=json.loads(text), is_error=is_error)
