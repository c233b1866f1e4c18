"""What a layout declares of an agent's logs, locks and transcripts. None of them is guarded, copied or watched."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from healthd.probes import globs


class OwnFolder(NamedTuple):
    """The agent writes here, so its user must be able to, and it is the first place to look when a disk fills."""

    path: Path


@dataclass(frozen=True)
class Files:
    folder: Path
    pattern: str

    def find(self) -> Iterator[str]:
        return globs.find(str(self.folder), globs.split(self.pattern), lambda *_: None)


@dataclass(frozen=True)
class Disposable(Files):
    """Files that the agent never reads again."""

    what: str


@dataclass(frozen=True)
class Pile(Files):
    """Files of which the agent makes one at each start, and never deletes any."""

    agent: str
    original: Path | None = None
    """The damaged file that they are copies of. Without one, they are temporary files."""


class Lock(NamedTuple):
    """A folder, or a file that holds JSON with its owner's `pid` and `starttime`."""

    path: Path


class Locks(Files):
    """Lock files whose names vary. If one holds no `pid`, a name such as `a.PID.lock` gives it."""


class Document(NamedTuple):
    """How an agent reads a transcript that is one JSON document."""

    if_damaged: str
    """A sentence on what the agent does while the file does not parse."""
    records_at: tuple[str, ...] | None = None
    """The keys that lead to its list of messages, if the agent can use a document that ends within that list."""
    if_set_aside: str = ""
    """A sentence on what is gained if the file is renamed. That is offered where nothing of it can be kept."""
    skips_bom: bool = False
    is_text: bool = False
    """It is a few lines that are no JSON, so only what a crash leaves is found: no content, or NULs."""


class TranscriptFormat(NamedTuple):
    """How the records of a transcript, one JSON object a line, refer to each other, and how its agent reads them."""

    agent: str
    record_keys: tuple[str, ...] = ()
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
    reads_whole_records: bool = False
    """The agent reads every record on a line, unless one of them is cut."""
    needs_first_line: bool = False
    keeps_offsets: bool = False
    """The agent stores byte offsets into the file, so no mend may move a byte."""
    sent_keys: tuple[str, ...] = ()
    """The keys of a record under which lies what the model is sent."""
    skips_surrogates: bool = False
    """The agent cannot read a record that holds a lone surrogate."""
    sendable: Callable[[dict[str, Any]], dict[str, Any]] | None = None
    """A tool result, less the empty parts that the agent would send and the model's API refuses."""
    is_refusal: Callable[[dict[str, Any]], bool | None] | None = None
    """True if the record says that the API refused the conversation, False for an answer, and else None."""
    if_refused: str = ""
    """What a person can do then."""
    needs_every_line: bool = False
    """The agent refuses a transcript that has one damaged line."""
    splits_at_separators: bool = False
    """The agent takes a raw U+2028 or U+2029 for the end of a line."""
    document: Document | None = None
    """Set if the file is one JSON document. The fields about lines and records then say nothing."""


@dataclass(frozen=True)
class Transcripts(Files):
    """The daemon's child hands it back by pickle, so none of its functions may be a lambda."""

    dialect: TranscriptFormat
    program: str
    """What the agent's processes are called."""
    registry: Files | None = None
    """JSON files in which running sessions give their `pid` and `sessionId`."""
    session_of: Callable[[Path], str] = attrgetter("stem")
    """For a transcript, a name that ends in its session's id."""
    holders: Callable[[Path], Iterable[tuple[int, float]]] | None = None
    """For a transcript, each pid that claims its session, and when it did so."""
