"""A persona, from a folder of them."""

import contextlib
import functools
import os
from collections.abc import Iterator
from pathlib import Path

from fallbacks.chain import Candidate, Outcome, Source, run_chain
from fallbacks.files import is_passing, read_file, why_unusable, without_bom
from fallbacks.formats import Format, format_for
from fallbacks.matching import near_name, role_of, spelling_variant
from fallbacks.stand_ins import generic_text, is_stand_in, listed, make_stand_in


def find_persona(name: str, folder: str | Path) -> Outcome:
    """The file of that name in `folder`; else the one whose name is safely near; else a generic persona.

    `name` may have its extension or not. An empty or corrupt file is passed over. There is always a candidate, and its
    `source` is `exact`, `similar` or `generic`.
    """
    if not name.strip():
        raise ValueError("the persona's name is empty")

    listing = functools.cache(lambda: _files(folder))

    def files(*, is_named: bool) -> list[Path]:
        return [path for path in listing() if (name in (path.name, path.stem)) == is_named]

    def exact() -> Iterator[Candidate]:
        return _read(files(is_named=True), "exact")

    def similar() -> Iterator[Candidate]:
        others = files(is_named=False)
        stems = {path.stem for path in others}
        of_role = [stem for stem in stems if role_of(stem) == role_of(name) is not None]
        stem = spelling_variant(name, stems) or (of_role[0] if len(of_role) == 1 else near_name(name, stems))
        return _read([path for path in others if path.stem == stem], "similar")

    def generic() -> Iterator[Candidate]:
        others = []
        with contextlib.suppress(OSError):
            others = sorted({path.stem for path in files(is_named=False)})
        fields = {"name": name.removesuffix(".md"), "available": listed(others)}
        text, note = generic_text("persona", [name], "absent", fields)
        yield Candidate(make_stand_in(text, Format.TEXT), "generic", note=note)

    return run_chain([Source("exact", exact), Source("similar", similar), Source("generic", generic)], _objection)


def _files(folder: str | Path) -> list[Path]:
    """Markdown first, where one name has several files."""
    paths = [path for path in Path(folder).iterdir() if not path.name.startswith(".") and not is_passing(path.name)]
    return sorted(filter(os.path.isfile, paths), key=lambda path: (path.suffix.lower() != ".md", path.name))


def _read(paths: list[Path], source: str) -> Iterator[Candidate]:
    return (Candidate(without_bom(read_file(path)), source, path, note=str(path)) for path in paths)


def _objection(candidate: Candidate) -> str | None:
    if candidate.origin is None:
        return None
    format = format_for(candidate.origin.name)
    fault = why_unusable(candidate.data, Format.TEXT if format is Format.BINARY else format)
    fault = "is a stand-in" if is_stand_in(candidate.data) else fault
    return fault and f"{candidate.note} {fault}"
