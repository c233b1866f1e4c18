import contextlib
import io
import json
import os
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import click

from fallbacks.formats import MAX_BYTES, Format, LimitError, format_for
from fallbacks.salvaging import Salvage, salvage
from fallbacks.salvaging.json_lines import RecordStream
from healthd import SCHEMA
from healthd.cli.common import emit_json, open_session, say, start_folder, wants_json
from healthd.errors import HealthdError, describe
from healthd.redact import printable

_LONGEST_HELD = 2**22
_FORMATS = [str(format) for format in Format if format is not Format.BINARY]
_ALIASES = {"yml": "yaml", "ndjson": "jsonl", "md": "markdown", "frontmatter": "front-matter"}


@click.command("salvage")
@click.argument("file", type=click.Path(readable=False))
@click.option(
    "--format",
    "name",
    type=click.Choice([*_FORMATS, "markdown", *_ALIASES], case_sensitive=False),
    metavar="FORMAT",
    help=f"One of {', '.join(_FORMATS)} or markdown. By default the extension tells.",
)
@click.option("--history", is_flag=True, help="Fill what was destroyed from the file's last good copy.")
@click.option("--cut", is_flag=True, help="As --history, and take the file to be cut short even if it parses.")
def command(file: str, name: str | None, history: bool, cut: bool) -> None:
    """Print what can be recovered from a damaged file. Changes nothing.

    The text goes to standard output, secrets included. What was mended or lost goes to standard error.

    \b
    Examples:
      healthd salvage settings.json > recovered.json
      healthd salvage --format jsonl session.log
      healthd salvage --history --json .mcp.json
    """
    path, name = start_folder(file), _ALIASES.get(name or "", name)
    with _open_file(path) as opened:
        named = Path("file.md") if name == "markdown" else path
        format = Format(name) if name in _FORMATS else None
        if history or cut:
            from healthd.app.salvage import salvage_with_history

            result = salvage_with_history(open_session(lenient=True), path, format, is_cut=cut)
        elif (format := format or _format_of(named, opened.peek(16))) is Format.JSONL and _is_long(opened):
            _stream(path, opened)
            return
        else:
            result = salvage(opened.read(MAX_BYTES + 1), format)
    if wants_json():
        emit_json({"path": str(path), **asdict(result)})
    else:
        _write(result.text)
        _tell(result)


@contextlib.contextmanager
def _open_file(path: Path) -> Iterator[io.BufferedReader]:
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


def _format_of(path: Path, head: bytes) -> Format:
    format = format_for(path.name, head)
    if format is Format.BINARY:
        raise HealthdError("unknown_format", f"The name {path.name} does not tell its format. Give one with --format.")
    return format


def _is_long(file: io.BufferedReader) -> bool:
    """Whether JSON Lines is streamed. Then only each mended record is checked, and not the whole."""
    return os.fstat(file.fileno()).st_size > _LONGEST_HELD


def _stream(path: Path, file: io.BufferedReader) -> None:
    stream, as_json = RecordStream(file), wants_json()
    if as_json:
        # An error must be the only object printed, so the limits are met in a pass of their own.
        with _open_file(path) as again:
            for _ in RecordStream(again):
                pass
        _write(json.dumps({"schema": SCHEMA, "path": str(path), "text": ""})[:-2])
    for text in _in_batches(iter(stream)):
        _write(json.dumps(text)[1:-1] if as_json else text)
    result = Salvage("", not stream.lost, stream.lost, stream.mends, recovered=bool(stream.records or not stream.lost))
    if as_json:
        _write('", ' + json.dumps({key: value for key, value in asdict(result).items() if key != "text"})[1:] + "\n")
    else:
        _tell(result)


def _in_batches(texts: Iterator[str | None], size: int = 65536) -> Iterator[str]:
    batch, length = [], 0
    for text in filter(None, texts):
        batch.append(text)
        length += len(text)
        if length >= size:
            yield "".join(batch)
            batch, length = [], 0
    yield "".join(batch)


def _write(text: str) -> None:
    """Byte for byte, except that a terminal is shown control characters and does not obey them."""
    if sys.stdout.isatty():
        text = printable(text, keep="\r\n\t")
    sys.stdout.buffer.write(text.encode("utf-8", "surrogateescape"))
    sys.stdout.buffer.flush()


def _tell(result: Salvage) -> None:
    for label, parts in (("Mended", result.mends), ("From history", result.from_history), ("Lost", result.lost)):
        for part in parts:
            say(f"{label}: {part}", "yellow" if label == "Lost" else None, error=True)
