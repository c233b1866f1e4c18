"""Work on the rules that one short-lived process leaves for the next, as a `.pyc` does for source.

Parsing the rules and compiling their patterns costs several times what a quiet hook may take. The memo holds nothing of
the user's, and one that is damaged or was made by another Python or other rules is ignored.
"""

import contextlib
import functools
import marshal
import os
import re
import sys
import types
import zlib
from collections.abc import Callable, Iterator

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    _Value = TypeVar("_Value")

RULES_FOLDER = os.path.join(os.path.dirname(os.path.dirname(__file__)), "_data", "triage")
_FORMAT = 1
_known: "dict[object, Any]" = {}
_sizes_on_disk: dict[str, int] = {}


def remembered(key: object, compute: "Callable[[], _Value]") -> "_Value":
    """The key and the value are plain data, and the value follows from the key and healthd's own files."""
    if key not in _known:
        _known[key] = compute()
    value: _Value = _known[key]
    return value


@contextlib.contextmanager
def kept_in(path: str) -> Iterator[None]:
    """For a process that compiles patterns on one thread only."""
    if path not in _sizes_on_disk:
        stored = _load(path)
        _known.update(stored)
        _sizes_on_disk[path] = len(stored)
    with _remembering_patterns():
        yield
    if len(_known) > _sizes_on_disk[path] and _save(path):
        _sizes_on_disk[path] = len(_known)


@functools.cache
def _stamp() -> "Any":
    files = [entry.stat() for folder in (RULES_FOLDER, os.path.dirname(__file__)) for entry in _files_in(folder)]
    return _FORMAT, sys.version, sorted((file.st_size, file.st_mtime_ns) for file in files)


def _files_in(folder: str) -> list[os.DirEntry[str]]:
    return [entry for entry in os.scandir(folder) if entry.is_file()]


def _load(path: str) -> "dict[object, Any]":
    with contextlib.suppress(OSError, ValueError, EOFError, TypeError):
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            checksum, body = file.read(4), file.read()
        if checksum == zlib.crc32(body).to_bytes(4):
            made_by, known = marshal.loads(body)
            return dict(known) if made_by == _stamp() else {}
    return {}


def _save(path: str) -> bool:
    body, draft = marshal.dumps((_stamp(), _known)), f"{path}.{os.getpid()}"
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(zlib.crc32(body).to_bytes(4) + body)
        os.replace(draft, path)
    except OSError:
        with contextlib.suppress(OSError):
            os.unlink(draft)
        return False
    return True


@contextlib.contextmanager
def _remembering_patterns() -> Iterator[None]:
    """`re` has no public way to store a compiled pattern, so this notes what its compiler hands to its engine.

    On a Python whose `re` is built differently, patterns are compiled as usual.
    """
    compiler: Any = getattr(re, "_compiler", None)
    engine, translate = getattr(compiler, "_sre", None), getattr(compiler, "compile", None)
    if engine is None or translate is None:
        yield
        return

    def program(source: str, flags: int) -> bytes:
        compiler._sre = types.SimpleNamespace(**{**vars(engine), "compile": lambda *arguments: arguments})
        try:
            return marshal.dumps(_plain(translate(source, flags)))
        finally:
            compiler._sre = engine

    def compile_pattern(source: str, flags: int = 0) -> object:
        try:
            return engine.compile(*marshal.loads(remembered((source, int(flags)), lambda: program(source, flags))))
        except (TypeError, ValueError, RuntimeError):
            return translate(source, flags)

    compiler.compile = compile_pattern
    try:
        yield
    finally:
        compiler.compile = translate


def _plain(value: object) -> "Any":
    """`marshal` takes no subclass of `int`, and opcodes are one."""
    if isinstance(value, list | tuple):
        return type(value)(map(_plain, value))
    return int(value) if isinstance(value, int) else value
