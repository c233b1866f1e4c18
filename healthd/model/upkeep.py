"""What the checks of disks, permissions, locks and transcripts hand to their remedies."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from healthd.model.change import Change


class ModeFix(NamedTuple):
    """A mode or owner that would end a finding, and that this process may set."""

    path: Path
    status: os.stat_result
    mode: int
    owner: tuple[int, int] | None = None


class Dialect(NamedTuple):
    """How the records of a transcript, one JSON object a line, refer to each other, and how its agent reads them."""

    agent: str
    record_keys: tuple[str, ...]
    """Keys that a record has, and no object nested in one."""
    id_key: str = ""
    parent_key: str = ""
    aside_key: str = ""
    """True in a record that is not on the conversation's chain."""
    blocks_at: tuple[str, ...] = ()
    """The keys that lead to a record's block, or to its list of blocks."""
    call_key: str = ""
    result_key: str = ""
    result_types: tuple[str, ...] = ()
    bridged_seconds: float = 0
    """Where a parent is missing, the agent takes an earlier record whose `timestamp` is at most this far back."""
    reads_line_start: bool = False
    """The agent reads a whole record that starts a line, whatever follows it."""
    needs_first_line: bool = False
    keeps_offsets: bool = False
    """The agent stores byte offsets into the file, so no mend may move a byte."""


class TranscriptFix(NamedTuple):
    mend: Callable[[], Change]
    """Reads the file afresh. Raises HealthdError if it has changed, or if a session has taken it up."""
    lost: tuple[str, ...]
    gain: str
    """What the agent would read that it does not now. Empty if the mend only tidies the file."""
