"""How much Claude Code loads of a memory index, and of its instructions.

The limits are those of 2.1.358. A character is a UTF-16 unit, so an emoji counts as two.
"""

import functools
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fallbacks.formats import Format
from healthd.agents.claude.places import own_folder
from healthd.documents import table_at, text_at
from healthd.layouts import Layout
from healthd.layouts.load_limits import Cut, LoadLimit, offset_after, settings_in, text_of, units_in
from healthd.layouts.survey import Survey, absolute
from healthd.probes.files import is_folder, or_none, read_state
from healthd.system import places
from healthd.system.deadline import entries_of, status_of

_LINES, _CHARACTERS, _INSTRUCTION_BYTES = 200, 25_000, 4 * 2**20
_INDEX = "MEMORY.md"
_SHORTEN = "Keep one short line for each entry, and move the details into other files in that folder."
_FRONT_MATTER = r"\A\ufeff?---[ \t\r]*\n.*?\n---[ \t\r]*(?:\n|\Z)"
_COMMENT_OR_CODE = r"(?ms)^ {0,3}(?:(```|~~~).*?(?:^ {0,3}\1|\Z)|<!--.*?(?:-->(?:[ \t\r]*$\n*)?|\Z))"


def _project(survey: Survey) -> None:
    root = survey.root
    if not survey.is_at_home:
        files = (root / "CLAUDE.md", root / "CLAUDE.local.md", root / ".claude/CLAUDE.md")
        survey.declare(LoadLimit(functools.partial(_of_instructions, *files), files))
        survey.declare(LoadLimit(functools.partial(_of_project, root)))


def _home(survey: Survey) -> None:
    folder = own_folder(survey.root)
    survey.declare(LoadLimit(functools.partial(_of_instructions, folder / "CLAUDE.md"), (folder / "CLAUDE.md",)))
    survey.declare(LoadLimit(functools.partial(_of_home, folder)))


def _of_instructions(*files: Path) -> Iterator[Cut]:
    for path in files:
        status = or_none(status_of, path)
        if status and status.st_size > _INSTRUCTION_BYTES and (text := text_of(read_state(path).data)):
            limit = f"is over the {_INSTRUCTION_BYTES >> 20} MiB that Claude Code reads"
            yield Cut(path, text, 0, len(text), limit, "Move most of it into other files, and name them in it.")


def _of_project(root: Path) -> Iterator[Cut]:
    settings = _settings(root)
    if _has_memory(settings):
        if (moved := _moved_index(settings)) and moved != _moved_index(_settings(None)):
            yield from _of_index(moved)
        for name in ("agent-memory", "agent-memory-local"):
            yield from _of_subagents(root / ".claude" / name)


def _of_home(folder: Path) -> Iterator[Cut]:
    own = _settings(None)
    for project in or_none(entries_of, str(folder / "projects")) or ():
        if os.path.exists(index := f"{project.path}/memory/{_INDEX}"):
            for cut in _of_index(Path(index)):
                settings = _settings(next(_folders_called(project.name, ""), None))
                if _has_memory(settings) and not _moved_index(settings):
                    yield cut
    if _has_memory(own):
        if moved := _moved_index(own):
            yield from _of_index(moved)
        yield from _of_subagents(folder / "agent-memory")


def _of_subagents(folder: Path) -> Iterator[Cut]:
    for entry in or_none(entries_of, str(folder)) or ():
        yield from _of_index(Path(entry.path, _INDEX), counts_everything=True)


def _settings(project: Path | None) -> dict[str, Any]:
    files = [own_folder(Path(places.user_home())) / "settings.json"]
    files += [project / ".claude/settings.json", project / ".claude/settings.local.json"] if project else []
    return {key: value for file in files for key, value in table_at(settings_in(file, Format.JSON)).items()}


def _has_memory(settings: dict[str, Any]) -> bool:
    is_off = text_at(settings, "env", "CLAUDE_CODE_DISABLE_AUTO_MEMORY").lower() in ("1", "true", "yes", "on")
    return not is_off and settings.get("autoMemoryEnabled") is not False


def _moved_index(settings: dict[str, Any]) -> Path | None:
    folder = text_at(settings, "autoMemoryDirectory")
    return absolute(folder) / _INDEX if folder.startswith(("/", "~/")) else None


def _folders_called(key: str, above: str) -> Iterator[Path]:
    """A project's key is its path, with a dash for each character that is no ASCII letter or digit."""
    for entry in or_none(entries_of, above or "/") or ():
        name = "-" + re.sub(r"[^a-zA-Z0-9]", "-", entry.name)
        if key == name and is_folder(entry.path):
            yield Path(entry.path)
        elif key.startswith(f"{name}-"):
            yield from _folders_called(key[len(name) :], entry.path)


def _of_index(path: Path, *, counts_everything: bool = False) -> Iterator[Cut]:
    data = read_state(path).data
    if len(data) <= _CHARACTERS and data.count(b"\n") < _LINES:
        return
    text = text_of(data)
    spans = [(0, len(text))] if counts_everything else _loaded_spans(text)
    loaded = "".join(text[start:end] for start, end in spans)
    body = loaded.strip()
    kept, limit = "\n".join(body.split("\n", _LINES)[:_LINES]), f"{_LINES} lines"
    if units_in(kept) > _CHARACTERS:
        most, limit = offset_after(kept, _CHARACTERS), f"{_CHARACTERS:,} characters"
        kept = kept[: max(0, kept.rfind("\n", 0, most + 1)) or most]
    if kept != body:
        at = len(loaded.rstrip()) - len(body[len(kept) :].lstrip())
        for start, end in spans:
            if at < end - start:
                yield Cut(path, text, start + at, len(text), f"is over the {limit} that Claude Code loads", _SHORTEN)
                return
            at -= end - start


def _loaded_spans(text: str) -> list[tuple[int, int]]:
    """All but the front matter, and the comments that begin a line."""
    front = re.match(_FRONT_MATTER, text, re.DOTALL)
    edges = [front.end() if front else 0]
    for match in re.compile(_COMMENT_OR_CODE).finditer(text, edges[0]):
        edges += match.span() if not match[1] and "-->" in match[0] else ()
    return list(zip(edges[::2], [*edges[1::2], len(text)], strict=True))


LIMITS = Layout("claude", project=_project, home=_home)
