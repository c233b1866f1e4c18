"""The usual forms of an agent's list of projects."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote

from fallbacks.formats import Format
from healthd.documents import parsed, table_at, text_at
from healthd.layouts._left_behind import cwd_in
from healthd.model import Kind
from healthd.probes.files import read_state


def keys_in(file: Path, format: Format, *table: str) -> Iterable[str]:
    """Raises ValueError if the file is there, but damaged."""
    state = read_state(file)
    document = parsed(state.data, format)
    if document is None and state.kind is not Kind.MISSING:
        raise ValueError(state.problem or "it does not parse")
    return table_at(document, *table)


def folders_of(transcripts: Iterable[Path | str], within_bytes: int) -> Iterator[str]:
    """Where these sessions began. An agent that is run from a script may note the folder nowhere else."""
    return filter(None, (cwd_in(Path(one), within_bytes) for one in transcripts))


def opened_in_editor(storage: Path) -> Iterator[str]:
    """The local folders in the `workspaceStorage` of an editor of VS Code's family."""
    for file in storage.glob("*/workspace.json"):
        uri = text_at(parsed(read_state(file).data, Format.JSON), "folder")
        if uri.startswith("file:///"):
            yield unquote(uri.removeprefix("file://"), errors="surrogateescape")
