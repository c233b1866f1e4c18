"""Show what can be recovered from a file. Nothing is changed."""

import contextlib
import io
import os
from collections.abc import Iterator
from pathlib import Path

from fallbacks.formats import Format, LimitError, format_for
from fallbacks.formats.limits import MAX_BYTES
from fallbacks.salvaging import Salvage, merge_cut, salvage
from healthd.errors import HealthdError, describe

_LONGEST_HELD = 2**22


@contextlib.contextmanager
def open_file(path: Path) -> Iterator[io.BufferedReader]:
    """Raises HealthdError if it cannot be opened, or if the work on it passes a limit."""
    try:
        if path.exists() and not path.is_file():
            raise HealthdError("not_a_file", f"{path} is not a plain file.")
        file = path.open("rb")
    except OSError as error:
        code = "no_such_file" if isinstance(error, FileNotFoundError) else "unreadable"
        raise HealthdError(code, f"Cannot read the file: {describe(error)}.") from None
    with file:
        try:
            yield file
        except LimitError as error:
            raise HealthdError("past_limit", f"{path} was not read: it is {error}.") from None


def format_of(path: Path, head: bytes) -> Format:
    format = format_for(path.name, head)
    if format is Format.BINARY:
        raise HealthdError("unknown_format", f"The name {path.name} does not tell its format. Give one with --format.")
    return format


def is_long(file: io.BufferedReader) -> bool:
    """Whether JSON Lines is streamed. Then only each mended record is checked, and not the whole."""
    return os.fstat(file.fileno()).st_size > _LONGEST_HELD


def salvage_file(file: io.BufferedReader, format: Format) -> Salvage:
    return salvage(file.read(MAX_BYTES + 1), format)


def salvage_with_history(start: Path, path: Path, format: Format | None, *, home: bool, is_cut: bool) -> Salvage:
    """The file is read in the format that its layout declares, unless one is given."""
    from healthd.app.session import Session
    from healthd.chains.file_chain import FileChain
    from healthd.model.file_state import Kind
    from healthd.probes.files import read_state

    session = Session(start, home=home, lenient=True)
    guard, known = session.locate(os.fspath(path))
    resource, state = guard.scope.inventory.resources.get(str(known)), read_state(known)
    if state.kind is not Kind.FILE:
        raise HealthdError("unreadable", f"Cannot read {path}: {state.problem or 'it is missing'}.")
    good = resource and not resource.traits.secret and FileChain(guard.scope, resource, state).earlier_version()
    if not resource or not good:
        raise HealthdError("no_copy", f"healthd has no earlier good copy of {path}.")
    merge = merge_cut if is_cut else salvage
    return merge(state.data, format or resource.format, good.data, never_restore=resource.traits.account_keys)


def in_batches(texts: Iterator[str | None], size: int = 65536) -> Iterator[str]:
    batch, length = [], 0
    for text in filter(None, texts):
        batch.append(text)
        length += len(text)
        if length >= size:
            yield "".join(batch)
            batch, length = [], 0
    yield "".join(batch)
