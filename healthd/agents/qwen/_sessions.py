"""Qwen Code's sessions: `projects/KEY/chats/ID.jsonl`."""

import itertools
from collections.abc import Iterator
from pathlib import Path

from healthd.documents import json_in, text_at
from healthd.layouts.runtime_files import TranscriptFormat

_SAMPLED_SESSIONS, _SAMPLED_LINES, _LONGEST_LINE = 20, 3, 2**20
TRANSCRIPT = TranscriptFormat(
    agent="Qwen Code",
    record_keys=("uuid", "parentUuid"),
    id_key="uuid",
    parent_key="parentUuid",
    aside_key="isSidechain",
    reads_line_start=True,
    reads_whole_records=True,
)


def folders_of(chats: Path) -> Iterator[str]:
    """KEY cannot be turned back into a path, but each record names the folder."""
    for path in itertools.islice(filter(Path.is_file, chats.glob("*.jsonl")), _SAMPLED_SESSIONS):
        with path.open("rb") as file:
            records = (json_in(file.readline(_LONGEST_LINE), otherwise={}) for _ in range(_SAMPLED_LINES))
            if folder := next(filter(None, (text_at(record, "cwd") for record in records)), ""):
                yield folder
