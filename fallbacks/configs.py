"""A config, from the folder where it should be or from one above."""

import functools
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from fallbacks.chain import Candidate, Outcome, Source, Step, run_chain
from fallbacks.files import read_file, why_unusable, without_bom
from fallbacks.formats import Format, as_bytes, format_for, parse
from fallbacks.formats.writers import serialise
from fallbacks.stand_ins import is_stand_in

PARENT_LEVELS = 3


def is_users_own(owner: int, start: Path) -> bool:
    """Anyone can put a file into a shared folder above `start`, such as /tmp."""
    return owner in (os.getuid(), start.stat().st_uid)


def why_no_config(value: Any) -> str | None:
    """For YAML, in which nearly any text parses, as one string."""
    return "holds mere text, and no keys and values" if isinstance(value, str) else None


def find_config(
    name: str | Path,
    start: str | Path,
    *,
    aliases: Iterable[str | Path] = (),
    levels: int = PARENT_LEVELS,
    default: str | bytes | Mapping[str, Any] | Path | None = None,
) -> Outcome:
    """The first file called `name`, or one of `aliases`, that parses: in `start`, then up to `levels` folders above.

    `default` comes last: a document's text, its value, or the `Path` of a template.

    A file in a parent folder counts only if you or the owner of `start` own it. YAML that is one bare string is no
    config. The candidate's `source` is `exact`, `alias`, `parent`, `default`, or `generic` for a stand-in that healthd
    has placed. The candidate is None if nothing fits.
    """
    if levels < 0:
        raise ValueError("levels cannot be negative")
    start = Path(os.path.abspath(start))
    names = [name, *([aliases] if isinstance(aliases, str | Path) else aliases)]
    places = [("alias" if index else "exact", start / one) for index, one in enumerate(names)]
    places += [("parent", folder / one) for folder in start.parents[:levels] for one in names]
    stand_ins: list[Candidate] = []

    def found(source: str, path: Path) -> Iterator[Candidate]:
        if os.path.lexists(path):
            owners = (path.lstat().st_uid, path.stat().st_uid) if source == "parent" else ()
            if not all(is_users_own(owner, start) for owner in owners):
                raise PermissionError(f"{path} belongs to another user")
            yield Candidate(without_bom(read_file(path)), source, path, note=str(path))

    def objection(candidate: Candidate) -> str | None:
        if candidate.origin and is_stand_in(candidate.data) and candidate.source not in ("generic", "default"):
            stand_ins.append(Candidate(candidate.data, "generic", candidate.origin, note=candidate.note))
            return f"{candidate.note} is a stand-in"
        is_file = candidate.origin is not None and candidate.source != "default"
        format = format_for(str(candidate.origin if is_file else name))
        fault = why_unusable(candidate.data, format)
        if fault is None and format is Format.YAML:
            fault = why_no_config(parse(candidate.data, format))
        return fault and f"{candidate.note} {fault}"

    sources = [Source(source, functools.partial(found, source, path)) for source, path in places]
    sources.append(Source("generic", lambda: stand_ins))
    if default is not None:
        sources.append(Source("default", lambda: [_default(default, str(name))]))
    outcome = run_chain(sources, objection)
    return Outcome(outcome.candidate, tuple(step for step in outcome.steps if step != Step("generic", "nothing")))


def _default(default: str | bytes | Mapping[str, Any] | Path, name: str) -> Candidate:
    if isinstance(default, Path):
        return Candidate(without_bom(read_file(default)), "default", default, note=str(default))
    data = as_bytes(default) if isinstance(default, str | bytes) else serialise(dict(default), format_for(name))
    return Candidate(data, "default", note="the default")
