"""BMAD v3 in `bmad-agent/`, and its memory-enhanced fork."""

import functools
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import unquote

from fallbacks.formats import Format, format_for
from fallbacks.matching import role_of, spelling
from healthd.layouts.bmad import _documents
from healthd.layouts.bmad._common import ROLE_OF_FOLDER, SESSION_STATE, names
from healthd.layouts.bmad.releases import Archive, Files, Release, Starter
from healthd.layouts.bmad.versions import V3_FOLDER, V3_MEMORY, V3_STATE_FILES
from healthd.layouts.declarations import Reference
from healthd.layouts.survey import Survey, join
from healthd.layouts.validators import matching
from healthd.model import Resource, Role, Traits
from healthd.probes.files import is_folder, is_within

_CONFIG_NAME = "ide-bmad-orchestrator.cfg.md"
_ORCHESTRATOR = "ide-bmad-orchestrator.md"
_ARCHIVE_URL = "https://github.com/bmad-code-org/BMAD-METHOD/archive/refs/tags/V3.tar.gz"
_KINDS = ("personas", "tasks", "templates", "checklists", "data")
_FORKS_KINDS = {"quality-tasks": Role.TASK, **dict.fromkeys(("memory", "consultation", "examples"), Role.RESOURCE)}
_FILE = Traits(get_from="the tag V3 of https://github.com/bmad-code-org/BMAD-METHOD")
_NAMES_AGENTS = matching(
    r"(?i)(?<![^\r\n])(?:[ \t]*#+[ \t]*(title|data resolution)|[^\w\r\n]*(agent-root|persona|name)[^\w\r\n]*:)"
)
_CONFIG = replace(
    _FILE, other_names=("config.md", "orchestrator.cfg"), minimal="bmad-v3.md", validators=(_NAMES_AGENTS,)
)
_HEADING = re.compile(r"#{2,4}\s+(title\s*:)?\s*(.*)", re.IGNORECASE)
_FIELD = re.compile(r"(?:[-*+]\s+)?[*`]*([\w-]+)[*`]*\s*:(?:\*+|`(?=\s))?\s*(.*)")
_QUOTES = "\"'`“”‘’"
_QUOTED = re.compile(f"[{_QUOTES}]([^{_QUOTES}]*)[{_QUOTES}]")
_REMARK = re.compile(r"\s#\s.*")
# Lists, placeholders and words for nothing are not the names of files.
_NO_NAME = re.compile(r"""(?i)[][{}<>"`“”*?|$]|\.md\W|^\(.*\)$|^\W*(?:none|null|n/a|tbd|todo)?\W*$""")
_LINK = re.compile(r"\]\(((?:[^()]|\([\w-]+\)){1,500})\)")
_VARIABLE = re.compile(r"^[({]([\w-]+)[)}](?:[/\\]|$)")
_EXTENSION = re.compile(r"\.(md|ya?ml|txt|json)$", re.IGNORECASE)


@dataclass
class _Agent:
    title: str
    is_titled: bool
    """Its heading starts with `Title:`. In the fork, only a `Name:` line shows that a section is an agent."""
    name: str = ""
    personas: list[str] = field(default_factory=list)
    is_free_form: bool = False
    """Its `Persona:` line is not written as BMAD writes it, so no file is made on its word alone."""
    links: list[tuple[str, str]] = field(default_factory=list)

    @property
    def names(self) -> tuple[str, ...]:
        people = (person.strip() for person in self.name.split("/"))
        return names(self.title, *(part.strip() for part in re.split(r"[():]", self.title)), self.name, *people)


def declare(survey: Survey) -> None:
    base = survey.root / V3_FOLDER
    if survey.has(base):
        _guard_install(survey, base)
        _documents.keep_usual(survey)
    for name in V3_STATE_FILES:
        survey.guard_if_present(survey.root / name, Role.STATE, Format.FENCED_YAML, traits=SESSION_STATE)
    survey.guard_if_present(survey.root / V3_MEMORY, Role.STATE)


def _guard_install(survey: Survey, base: Path) -> None:
    config = _config_of(survey, base)
    if _needs_config(survey, base, config):
        survey.guard(config, Role.CONFIG, required=True, traits=_CONFIG)
    survey.guard_if_present(base / _ORCHESTRATOR, Role.PERSONA, required=True, traits=_FILE)
    text = survey.text(config)
    settings, agents = _read(text)
    folders = _folders(survey.root, settings)
    if not survey.has(named := folders["agent-root"]) and survey.has(base / "personas"):
        # The install was moved, or is one folder of a larger project. No file is made where it is not.
        if not any(join(above, os.path.relpath(named, survey.root)) == base for above in survey.root.parents):
            survey.declare(Reference(config, named, "its agent-root"))
        folders = _folders(survey.root, settings | {"agent-root": V3_FOLDER})
    # The fork has the same file names, but not the same files.
    survey.declare(_release(base, folders, "" if "memory-provider" in text else _ARCHIVE_URL))
    present = {kind: survey.files(folders[kind], "**/*") for kind in _KINDS}

    personas: dict[Path, tuple[str, ...]] = {}
    for agent in agents:
        paths = [found[1] for name in agent.personas if (found := _resolve(name, "personas", folders))]
        for path in paths or _persona_by_role(agent, present["personas"]):
            if agent.is_free_form and not survey.has(path):
                survey.declare(Reference(config, path, "a persona"))
            else:
                personas[path] = names(*personas.get(path, (path.stem,)), *agent.names)
    for path, known_as in personas.items():
        survey.guard(path, Role.PERSONA, required=True, named_by=config, names=known_as, traits=_FILE)
    for agent in agents:
        for kind, path in filter(None, (_resolve(link, kind, folders) for kind, link in agent.links)):
            survey.guard(path, ROLE_OF_FOLDER.get(kind, Role.RESOURCE), required=True, named_by=config, traits=_FILE)
    for kind in filter(settings.get, _FORKS_KINDS):
        present[kind] = survey.files(_expand(settings[kind], folders), "**/*")
    for kind, paths in {**present, "": survey.files(base, "*.md")}.items():
        for path in paths:
            if format_for(path.name) is not Format.BINARY:
                survey.guard(path, (ROLE_OF_FOLDER | _FORKS_KINDS).get(kind, Role.RESOURCE), traits=_FILE)


def _config_of(survey: Survey, base: Path) -> Path:
    """The file that the orchestrator's `configFile` names. Its path may be from another folder or machine."""
    usual = base / _CONFIG_NAME
    fields = filter(None, map(_FIELD.fullmatch, _prose_lines(survey.text(base / _ORCHESTRATOR))))
    name = next((_value(found[2]) for found in fields if found[1].lower() == "configfile"), "")
    named = _expand(name, _folders(survey.root, {}))
    if not _EXTENSION.search(name) or _NO_NAME.search(named.name):
        return usual
    places = [place for place in (named, base / named.name) if is_within(place, survey.root)]
    places_with_folder = (place for place in places if is_folder(place.parent))
    return next((place for place in (*places, usual) if survey.has(place)), None) or next(places_with_folder, usual)


def _needs_config(survey: Survey, base: Path, config: Path) -> bool:
    """Only the orchestrator reads it. People also use the personas and tasks by themselves."""
    signs = [config, *(base / name for name in (_ORCHESTRATOR, *_CONFIG.other_names))]
    signs += [survey.root / name for name in V3_STATE_FILES]
    return any(map(survey.has, signs)) or not survey.files(base, "**/*")


def _value(written: str) -> str:
    """Without its quotes, and a remark after it."""
    return _REMARK.sub("", written).strip(f"{_QUOTES} \t")


def _file_names(written: str) -> list[str]:
    """Those in a `Persona:` line, which may be a link or a list."""
    if links := _LINK.findall(written):
        return links
    if quoted := _QUOTED.findall(written := _REMARK.sub("", written)):
        return quoted if written[0] in f"[{_QUOTES}" else []
    return [name.strip() for name in written.removeprefix("[").removesuffix("]").split(",")]


def _read(text: str) -> tuple[dict[str, str], list[_Agent]]:
    settings: dict[str, str] = {}
    sections = [_Agent("", False)]
    listing = "tasks"
    for line in _prose_lines(text):
        if heading := _HEADING.fullmatch(line):
            sections.append(_Agent(heading[2].strip(), bool(heading[1])))
            listing = "tasks"
            continue
        section = sections[-1]
        if found := _FIELD.fullmatch(line):
            key, value = found[1].lower(), _value(found[2])
            if section.title.lower().startswith("data resolution"):
                settings.setdefault(key, value)
            elif key == "name":
                # Some configs list all their agents under one heading.
                if section.name and section.personas:
                    sections.append(section := _Agent(value, False))
                section.name = value
            elif key == "persona":
                section.personas = _file_names(found[2])
                section.is_free_form = "`" in line.partition(":")[0]
            if key not in _KINDS:
                continue
            listing = key
        if line[0] in "-*+":
            section.links += [(listing, link) for link in _LINK.findall(line)]
    return settings, [section for section in sections if section.is_titled or section.name]


def _prose_lines(text: str) -> Iterator[str]:
    in_code = in_comment = False
    for line in map(str.strip, text.splitlines()):
        if line.startswith("```") and not in_comment:
            in_code = not in_code
        elif not in_code:
            if in_comment:
                _, ended, line = line.partition("-->")
                in_comment = not ended
            line, opened, rest = line.partition("<!--")
            in_comment = in_comment or (bool(opened) and "-->" not in rest)
            if line := line.strip():
                yield line


def _folders(root: Path, settings: dict[str, str]) -> dict[str, Path]:
    folders = {"project-root": root}
    folders["agent-root"] = _expand(settings.get("agent-root") or V3_FOLDER, folders)
    for kind in _KINDS:
        folders[kind] = _expand(settings.get(kind) or f"(agent-root)/{kind}", folders)
    return folders


def _expand(value: str, folders: dict[str, Path]) -> Path:
    if (found := _VARIABLE.match(value)) and found[1].lower() in folders:
        return join(folders[found[1].lower()], value[found.end() :])
    return join(folders["project-root"], value)


def _resolve(reference: str, kind: str, folders: dict[str, Path]) -> tuple[str, Path] | None:
    """The kind and path of the file that a link or a `Persona:` line names, if it names one."""
    name = unquote(reference.strip("<> "))
    prefix, hashed, rest = name.partition("#")
    if hashed:
        kind, name = (prefix.lower(), rest) if prefix.lower() in _KINDS else (kind, prefix)
    if re.match(r"\w+:", name) or _NO_NAME.search(_VARIABLE.sub("", name)):
        return None
    if not _EXTENSION.search(name):
        if " " in name:
            return None
        name += ".md"
    if "/" not in name.replace("\\", "/"):
        return kind, join(folders[kind], name)
    if (variable := _VARIABLE.match(name)) and variable[1].lower() not in folders:
        return None
    places = [_expand(name, folders), join(folders[kind], name), join(folders["agent-root"], name)]
    return kind, next((place for place in places if is_folder(place.parent)), places[0])


def _persona_by_role(agent: _Agent, files: list[Path]) -> list[Path]:
    """The fork names no files; each persona's file is called after its title or role."""
    spellings, role = set(map(spelling, agent.names)), role_of(*agent.names)
    matches = [path for path in files if spelling(path.name) in spellings]
    matches += sorted((path for path in files if role and role_of(path.name) == role), key=lambda path: len(path.name))
    return matches[:1]


def _release(base: Path, folders: dict[str, Path], archive_url: str) -> Release:
    places = {base, *(folders[kind] for kind in _KINDS)}
    return Release(
        3,
        base,
        functools.partial(_unpack, base, folders),
        lambda resource: resource.role is not Role.STATE and not places.isdisjoint(resource.path.parents),
        archive_url=archive_url,
    )


def _unpack(base: Path, folders: dict[str, Path], archive: Archive, _: str) -> Files:
    """The archive may be the repository, or its `bmad-agent` folder alone."""
    configs = sorted((name for name in archive if name.rpartition("/")[2] == _CONFIG_NAME), key=len)
    top = configs[0].removesuffix(_CONFIG_NAME) if configs else f"{V3_FOLDER}/"
    files = {}
    for name in archive:
        if name.startswith(top):
            kind, _, rest = (inner := name.removeprefix(top)).partition("/")
            files[folders[kind] / rest if kind in _KINDS and rest else base / inner] = archive[name]
    return files


def _generic_personas(root: Path, _: str) -> list[Resource]:
    stems = ("analyst", "pm", "po", "architect", "design-architect", "dev.ide", "sm")
    return [
        Resource(root / V3_FOLDER / f"personas/{stem}.md", Role.PERSONA, Format.TEXT, traits=_FILE) for stem in stems
    ]


STARTER = Starter(lambda root, _: _release(root / V3_FOLDER, _folders(root, {}), _ARCHIVE_URL), _generic_personas)
