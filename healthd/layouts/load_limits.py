"""What a layout declares of instructions and memory that its agent loads only in part."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from fallbacks.formats import Format
from healthd.documents import parsed
from healthd.probes.files import read_state


class Cut(NamedTuple):
    """The part of a file that the model is not sent."""

    path: Path
    text: str
    start: int
    end: int
    """Both are offsets into `text`."""
    limit: str
    """Continues the file's name, as in "is over the 200 lines that Acme loads"."""
    advice: str
    is_exact: bool = True
    impact: str = ""


class LoadLimit(NamedTuple):
    """The files are read by the check and not by the survey, so none is guarded or watched for this."""

    cuts: Callable[[], Iterable[Cut]]
    inputs: tuple[Path, ...] = ()
    """A change to one of these is noticed at once, and any other within minutes."""


def settings_in(path: Path, format: Format) -> Any:
    """Empty if there is no such file, and None if it does not parse."""
    data = read_state(path).data
    return parsed(data, format) if data.strip() else {}


def text_of(data: bytes) -> str:
    return data.decode(errors="replace")


def units_in(text: str) -> int:
    """Its length as JavaScript counts it, in which an emoji is two characters."""
    return len(text.encode("utf-16-le")) // 2


def offset_after(text: str, units: int) -> int:
    return len(text.encode("utf-16-le")[: 2 * units].decode("utf-16-le", "ignore"))
