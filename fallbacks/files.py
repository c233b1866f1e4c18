"""Read a file, and tell it from the backups and temporary files that lie beside it."""

import codecs
import errno
import os
import re
import stat
from pathlib import Path

from fallbacks.formats import Format, check_size, decode_text, fault_in
from fallbacks.shapes import shape_fault

_BOMS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_BACKUP_WORD = r"[._-](?:bak|backup|orig|old|last-good)(?:[._-]?[\dTZ:.-]+)?"
_BACKUP_SUFFIX = re.compile(r"(?i).*(~|\.(bak|backup|orig|old|tmp|swp|last-good)([.-]?\d+)?|___jb_old___)")
# Those of sed, Python's tempfile, Vim, Emacs, JetBrains, browsers, patch, and of `load_state` and healthd.
_TEMPORARY = re.compile(
    r"sed(?![a-z]+$)[A-Za-z0-9]{6}|tmp[a-z0-9_]{8}(\.\w+)?|4913|#.*#|.*___jb_tmp___"
    r"|.*\.(tmp\W.*|temp|lock|part|crdownload|rej|(corrupt|elsewhere)-[\w-]+)"
)


def read_file(path: Path) -> bytes:
    """Raises OSError for what is no plain file, so that a FIFO cannot block, and LimitError past the limit of size."""
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            raise OSError(errno.EINVAL, "not a plain file", str(path))
        check_size(status.st_size)
        return file.read()


def without_bom(data: bytes) -> bytes:
    """As plain UTF-8, where the caller is the file's reader and so decides what it accepts."""
    if data.startswith(codecs.BOM_UTF8):
        return data.removeprefix(codecs.BOM_UTF8)
    return decode_text(data).encode() if data.startswith(_BOMS) else data


def why_unusable(data: bytes, format: Format) -> str | None:
    """What follows the file's name, as in "is empty". Raises LimitError."""
    if shape := shape_fault(data, format):
        return shape.reason
    error = fault_in(data, format)
    return f"does not parse: {error}" if error else None


def is_backup_name(name: str) -> bool:
    """Editors rename a file to such a name while they save it."""
    return _BACKUP_SUFFIX.fullmatch(name) is not None


def is_passing(name: str) -> bool:
    """A backup or a temporary file, which its maker will remove again."""
    return is_backup_name(name) or _TEMPORARY.fullmatch(name) is not None


def neighbours(path: Path) -> list[Path]:
    try:
        return [path.with_name(name) for name in os.listdir(path.parent) if name != path.name]
    except (FileNotFoundError, NotADirectoryError):
        return []


def backups_beside(path: Path) -> list[Path]:
    name, stem, suffix = (re.escape(part) for part in (path.name, path.stem, path.suffix))
    is_backup = re.compile(rf"\.?{name}(?:~|{_BACKUP_WORD})|{stem}{_BACKUP_WORD}(?:{suffix})?", re.IGNORECASE)
    return [one for one in neighbours(path) if is_backup.fullmatch(one.name)]
