"""BMAD v4 in `.bmad-core/`, and its expansion packs beside it.

Some releases have faults of their own. From 4.39.2 to 4.44.0, agents and tasks name `bmad-core/` without its dot. From
4.29.0 to 4.36.2, `fullstack-architecture-tmpl.yaml` does not parse. These ranges are only what was seen, so the layout
goes by the files and not by the version.
"""

import functools
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from fallbacks.formats import Format
from healthd.documents import list_at, table_at, text_at
from healthd.layouts.bmad import _documents, _v4_installer
from healthd.layouts.bmad._common import PACKAGE, ROLE_OF_FOLDER, as_shipped, is_unread, names, version_in
from healthd.layouts.bmad.releases import Release, Starter
from healthd.layouts.bmad.tools import V4_COMMANDS, V4_COPIES
from healthd.layouts.bmad.versions import V4_FOLDER, V4_FOLDERS
from healthd.layouts.declarations import Correction, ReleaseFault, WrongPrefix
from healthd.layouts.survey import Survey, join
from healthd.layouts.validators import MAPPING
from healthd.model import Resource, Role, Traits, sha_of
from healthd.probes.files import has_content, is_within, read_state

_MANIFEST = "install-manifest.yaml"
_KINDS = ("agents", "tasks", "templates", "checklists", "workflows", "data", "utils", "agent-teams")
_SUFFIXES = (".md", ".yaml", ".yml")

# What the 4.x releases got wrong. No user is warned of it, whether or not they have edited the file.
_WITHOUT_DOT = r"(?<![\w./-])bmad-core/"
# The last releases still have it in this aside, below a step that names the file rightly.
_MISLEADING = rf"(?<!Exception: Read )(?<!Exception: Read `){_WITHOUT_DOT}"
_FIRST_STEP = "Load and read `bmad-core/core-config.yaml`"
"""Where each agent of 4.44.0 and some releases before it looks for the config."""
_PREFIX = Correction(_WITHOUT_DOT.encode(), b".bmad-core/", "bmad-core/ stands for the folder .bmad-core/")

_PYRAMID_TEMPLATE = "templates/fullstack-architecture-tmpl.yaml"
_PYRAMID = Correction(
    rb"(template: \|)(?=\r?\n {18}E2E Tests\r?\n {17}/)",
    rb"\g<1>2",
    "the indentation of a drawing keeps the YAML from parsing",
)
_NEVER_SHIPPED = frozenset({"templates/agent-tmpl", "utils/agent-switcher.ide", "tasks/course-correct"})
"""Dependencies that agents of early releases name."""


def declare(survey: Survey) -> None:
    bases = [survey.root / name for name in V4_FOLDERS if survey.has(survey.root / name)]
    if not bases:
        return
    packs = [manifest.parent for manifest in survey.files(survey.root, ".bmad-*/install-manifest.y*ml")]
    # A pack's manifest gives the pack's own version, not that of the package it came in.
    version = version_in(text_at(survey.document(_yaml(survey, survey.root / V4_FOLDER / _MANIFEST)), "version"))
    for base in dict.fromkeys([*bases, *packs]):
        _Install(survey, base, version).guard()
    for path in survey.files(survey.root, f"{V4_COMMANDS}/*/*.md"):
        survey.guard(path, Role.RESOURCE)
    for base in bases:
        if survey.has(config := _yaml(survey, base / "core-config.yaml")):
            _documents.keep_named(survey, (join(survey.root, name) for name in _documents_in(survey.document(config))))
    _documents.keep_usual(survey)


def _documents_in(config: Any) -> list[str]:
    tables = [table_at(config), *map(table_at, table_at(config).values())]
    named = [value for table in tables for key, value in table.items() if str(key).endswith(("File", "Location"))]
    named += [*list_at(config, "devLoadAlwaysFiles"), *list_at(config, "customTechnicalDocuments")]
    return [name for name in named if isinstance(name, str) and name.strip()]


def _yaml(survey: Survey, path: Path) -> Path:
    """Early releases end these names with `.yml`."""
    early = path.with_suffix(".yml")
    return early if not survey.has(path) and survey.has(early) else path


def _release(base: Path, version: str, *, is_listed: bool = False, tool: str = "") -> Release:
    def supplies(resource: Resource) -> bool:
        is_known = bool(resource.digest) or resource.path.name == _MANIFEST or not is_listed
        return is_known and is_within(resource.path, base)

    unpack = functools.partial(_v4_installer.unpack, base=base, tool=tool)
    return Release(4, base, unpack, supplies, PACKAGE, version, generated=frozenset({base / _MANIFEST}))


def _traits(version: str) -> Traits:
    return Traits(get_from=f"`npx {PACKAGE}@{version or 4} install`", read_by_model=True)


def _may_have_wrong_first_step(version: str) -> bool:
    return not version or [*map(int, re.findall(r"\d+", version)[:3])] <= [4, 44, 0]


class _Install:
    def __init__(self, survey: Survey, base: Path, version: str) -> None:
        self.survey = survey
        self.base = base
        self.version = version
        self.manifest = _yaml(survey, base / _MANIFEST)
        document = survey.document(self.manifest)
        self.traits = _traits(version)
        self.is_whole_core = base.name == V4_FOLDER and text_at(document, "install_type") in ("full", "")
        rows = [(text_at(row, "path"), text_at(row, "hash")) for row in list_at(document, "files")]
        listed = {join(survey.root, name): digest for name, digest in rows if name and not is_unread(name)}
        self.digests = {path: digest for path, digest in listed.items() if is_within(path, base)}

    def guard(self) -> None:
        survey = self.survey
        config = self.base / f"core-config{self.manifest.suffix}"
        config = config if config in self.digests else _yaml(survey, self.base / "core-config.yaml")
        present = [path for kind in _KINDS for path in survey.files(self.base / kind, "*")]
        if config in self.digests or (self.is_whole_core and (survey.has(config) or self._reads_config(present))):
            traits = replace(self.traits, validators=(MAPPING,), minimal="bmad-v4.yaml")
            survey.guard(config, Role.CONFIG, required=True, digest=self.digests.get(config, ""), traits=traits)
        if survey.has(self.manifest) or self._is_installers_work(present):
            survey.guard(self.manifest, Role.RESOURCE, required=True, traits=replace(self.traits, read_by_model=False))
        survey.declare(_release(self.base, self.version, is_listed=bool(self.digests)))
        paths = list(dict.fromkeys([*self.digests, *(path for path in present if path.suffix in _SUFFIXES)]))
        agents = [path for path in paths if path.parent == self.base / "agents"]
        needed = {dependency: path for path in agents for dependency in self._guard_agent(path)}
        for path in [*paths, *needed]:
            self._guard(path, self.manifest if path in self.digests else needed.get(path))
        if not survey.exists(survey.root / "bmad-core"):
            self._declare_prefixes(agents, paths)
        template = self.base / _PYRAMID_TEMPLATE
        if template in paths and re.search(_PYRAMID.pattern.decode(), survey.text(template)):
            self._declare_fault(_PYRAMID, [template])

    def _reads_config(self, present: list[Path]) -> bool:
        """The first releases have no config, and people also take a few files for their own use."""
        has_agents = any(path.parent.name == "agents" for path in present)
        if not self.digests and (has_agents or not present or self.survey.has(self.manifest)):
            return True
        readers = (path for path in present if path.parent.name in ("agents", "tasks"))
        return any("core-config" in self.survey.text(path) for path in readers)

    def _declare_prefixes(self, agents: list[Path], paths: list[Path]) -> None:
        """The release's own wrong references are one matter, and a user's are another."""
        survey = self.survey
        texts = {path: text for path in agents if re.search(_MISLEADING, text := survey.text(path))}
        texts = {path: text for path, text in texts.items() if has_content(path)}
        edited = [path for path in texts if not self._is_as_shipped(path)]
        has_wrong_step = any(_FIRST_STEP in text for text in texts.values())
        pattern = _MISLEADING
        if len(edited) < len(texts) or (has_wrong_step and _may_have_wrong_first_step(self.version)):
            stems = {path.stem for path in paths}
            copies = [path for one in V4_COPIES for path in survey.files(survey.root, one) if path.stem in stems]
            self._declare_fault(_PREFIX, [*dict.fromkeys([*agents, *paths]), *copies])
            pattern += r"(?!core-config\.)"
        for path in edited:
            if re.search(pattern, texts[path]):
                survey.declare(WrongPrefix(path, pattern, f"{V4_FOLDER}/"))

    def _declare_fault(self, correction: Correction, files: list[Path]) -> None:
        self.survey.declare(ReleaseFault(self.base, f"BMAD {self.version or 'v4'}", correction, tuple(files)))

    def _is_as_shipped(self, path: Path) -> bool:
        """A file that is gone or empty has a finding of its own."""
        data = read_state(path).data
        digests = (sha_of(one) for one in (data, as_shipped(data)))
        return not data or any(digest.startswith(self.digests.get(path) or "-") for digest in digests)

    def _is_installers_work(self, present: list[Path]) -> bool:
        """A folder that was written or copied by hand never had a manifest."""
        agents = [path for path in present if path.parent.name == "agents"]
        return any(f"{self.base.name}/{{type}}/{{name}}" in self.survey.text(path) for path in agents)

    def _guard_agent(self, path: Path) -> list[Path]:
        """Returns the files that the agent depends on, if its user has changed or written it."""
        document = self.survey.document(path, Format.FENCED_YAML)
        known_as = names(path.stem, *(text_at(document, "agent", key) for key in ("title", "name", "id")))
        self._guard(path, self.manifest if path in self.digests else None, Format.FENCED_YAML, known_as)
        # Some released agents name files that were never shipped.
        if self._is_as_shipped(path):
            return []
        dependencies = [
            self._dependency(kind, name)
            for kind, name in _v4_installer.dependencies_of(document)
            if kind in _KINDS and isinstance(name, str) and re.fullmatch(r"[\w./ -]+", name)
        ]
        return [path for path in dependencies if f"{path.parent.name}/{path.stem}" not in _NEVER_SHIPPED]

    def _dependency(self, kind: str, name: str) -> Path:
        """Releases leave the extension out or give the wrong one, and a pack may use the core's files."""
        stem = re.sub(r"\.(?:md|ya?ml)$", "", name)
        spellings = [name] * (stem != name) + [stem + suffix for suffix in _SUFFIXES]
        places = [join(base / kind, one) for base in (self.base, self.survey.root / V4_FOLDER) for one in spellings]
        return next((place for place in places if place in self.digests or self.survey.has(place)), places[0])

    def _guard(
        self, path: Path, named_by: Path | None, format: Format | None = None, known_as: tuple[str, ...] = ()
    ) -> None:
        kind, traits = path.parent.name, self.traits
        if path == self.base / _PYRAMID_TEMPLATE:
            traits = replace(traits, shipped_slips=(_PYRAMID[:2],))
        self.survey.guard(
            path,
            ROLE_OF_FOLDER.get(kind, Role.RESOURCE),
            format,
            required=named_by is not None,
            named_by=named_by,
            names=known_as,
            digest=self.digests.get(path, ""),
            copies=(self.survey.root / V4_COMMANDS / kind / path.name,),
            traits=traits,
        )


def _generic_personas(root: Path, _: str) -> list[Resource]:
    stems = ("analyst", "pm", "po", "architect", "ux-expert", "dev", "sm", "qa")
    folder = root / V4_FOLDER / "agents"
    return [Resource(folder / f"{stem}.md", Role.PERSONA, Format.TEXT, traits=_traits("")) for stem in stems]


STARTER = Starter(lambda root, tool: _release(root / V4_FOLDER, "", tool=tool), _generic_personas)
