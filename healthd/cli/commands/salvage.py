import io
import json
import sys
from dataclasses import asdict
from pathlib import Path

import click

from fallbacks.formats import Format
from fallbacks.salvaging import Salvage
from healthd.app.salvage import format_of, in_batches, is_long, open_file, salvage_file, salvage_with_history
from healthd.cli.options import covers_home, start_folder, wants_json
from healthd.cli.output import emit_json, say
from healthd.model import SCHEMA
from healthd.redact import printable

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
    with open_file(path) as opened:
        named = Path("file.md") if name == "markdown" else path
        format = Format(name) if name in _FORMATS else None
        if history or cut:
            result = salvage_with_history(start_folder(), path, format, home=covers_home(), is_cut=cut)
        elif (format := format or format_of(named, opened.peek(16))) is Format.JSONL and is_long(opened):
            _stream(path, opened)
            return
        else:
            result = salvage_file(opened, format)
    if wants_json():
        emit_json({"path": str(path), **asdict(result)})
    else:
        _write(result.text)
        _tell(result)


def _stream(path: Path, file: io.BufferedReader) -> None:
    from fallbacks.salvaging.json_lines import RecordStream

    stream, as_json = RecordStream(file), wants_json()
    if as_json:
        # An error must be the only object printed, so the limits are met in a pass of their own.
        with open_file(path) as again:
            for _ in RecordStream(again):
                pass
        _write(json.dumps({"schema": SCHEMA, "path": str(path), "text": ""})[:-2])
    for text in in_batches(iter(stream)):
        _write(json.dumps(text)[1:-1] if as_json else text)
    result = Salvage("", not stream.lost, stream.lost, stream.mends, recovered=bool(stream.records or not stream.lost))
    if as_json:
        _write('", ' + json.dumps({key: value for key, value in asdict(result).items() if key != "text"})[1:] + "\n")
    else:
        _tell(result)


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
