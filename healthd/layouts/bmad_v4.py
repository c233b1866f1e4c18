"""BMAD v4 in `.bmad-core/`, and its expansion packs beside it."""

import hashlib
import re
from dataclasses import replace
from pathlib import Path

from fallbacks.formats import Format
from healthd.layouts.base.bmad import PACKAGE, ROLE_OF_FOLDER, as_shipped, names, version_in
from healthd.layouts.base.declarations import WrongPrefix
from healthd.layouts.base.releases import Archive, Files, Release, Starter
from healthd.layouts.base.survey import Layout, Survey, join, list_at, table_at, text_at
from healthd.model.resource import Resource, Role, Traits
from healthd.probes.files import is_within, read_state

_FOLDER = ".bmad-core"
_PACKS = ("2d-phaser-game-dev", "2d-unity-game-dev", "creative-writing", "godot-game-dev", "infrastructure-devops")
_FOLDERS = (_FOLDER, *(f".bmad-{pack}" for pack in _PACKS))
_MANIFEST = "install-manifest.yaml"
_KINDS = ("agents", "tasks", "templates", "checklists", "workflows", "data", "utils", "agent-teams")
_WITHOUT_DOT = r"(?<![\w./-])bmad-core/"


def _survey(survey: Survey) -> None:
    bases = [survey.root / name for name in _FOLDERS if survey.has(survey.root / name)]
    if not bases:
        return
    packs = [manifest.parent for manifest in survey.files(survey.root, f".bmad-*/{_MANIFEST}")]
    # A pack's manifest gives the pack's own version, not that of the package it came in.
    version = version_in(text_at(survey.document(survey.root / _FOLDER / _MANIFEST), "version"))
    for base in dict.fromkeys([*bases, *packs]):
        _Install(survey, base, version).guard()
    for path in survey.files(survey.root, ".claude/commands/BMad/*/*.md"):
        survey.guard(path, Role.RESOURCE)


def _release(base: Path, version: str, *, is_listed: bool = False, tool: str = "") -> Release:
    def unpack(archive: Archive, version: str) -> Files:
        from healthd.layouts.base.unpacking_v4 import unpack

        return unpack(archive, version, base, tool)

    def supplies(resource: Resource) -> bool:
        is_known = bool(resource.digest) or resource.path.name == _MANIFEST or not is_listed
        return is_known and is_within(resource.path, base)

    return Release(4, base, unpack, supplies, PACKAGE, version, generated=frozenset({base / _MANIFEST}))


def _traits(version: str) -> Traits:
    return Traits(get_from=f"`npx {PACKAGE}@{version or 4} install`")


class _Install:
    def __init__(self, survey: Survey, base: Path, version: str) -> None:
        self.survey = survey
        self.base = base
        self.version = version
        self.manifest = base / _MANIFEST
        document = survey.document(self.manifest)
        self.traits = _traits(version)
        self.has_lost_its_hashes = False
        self.is_whole_core = base.name == _FOLDER and text_at(document, "install_type") in ("full", "")
        rows = [(text_at(row, "path"), text_at(row, "hash")) for row in list_at(document, "files")]
        listed = {join(survey.root, name): digest for name, digest in rows if name}
        self.digests = {path: digest for path, digest in listed.items() if is_within(path, base)}

    def guard(self) -> None:
        survey, config = self.survey, self.base / "core-config.yaml"
        if self.is_whole_core or config in self.digests:
            traits = replace(self.traits, needs_mapping=True, minimal="bmad-v4.yaml")
            survey.guard(config, Role.CONFIG, required=True, digest=self.digests.get(config, ""), traits=traits)
        present = [path for kind in _KINDS for path in survey.files(self.base / kind, "*")]
        if survey.has(self.manifest) or self._is_installers_work(present):
            self.has_lost_its_hashes = not self.digests
            survey.guard(self.manifest, Role.RESOURCE, required=True, traits=self.traits)
        survey.declare(_release(self.base, self.version, is_listed=bool(self.digests)))
        paths = [*self.digests, *(path for path in present if path.suffix in (".md", ".yaml", ".yml"))]
        needed = {}
        for path in dict.fromkeys(paths):
            if path.parent == self.base / "agents":
                needed.update(dict.fromkeys(self._guard_agent(path), path))
        for path in [*paths, *needed]:
            self._guard(path, self.manifest if path in self.digests else needed.get(path))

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
        data = as_shipped(read_state(path).data)
        if not data or hashlib.sha256(data).hexdigest().startswith(self.digests.get(path) or "-"):
            return []
        # One was released with the wrong prefix too, and only its hash tells that from a user's slip.
        is_wrong = not self.has_lost_its_hashes and re.search(_WITHOUT_DOT, self.survey.text(path))
        if is_wrong and not self.survey.exists(self.survey.root / "bmad-core"):
            self.survey.declare(WrongPrefix(path, _WITHOUT_DOT, f"{_FOLDER}/"))
        return [
            self._dependency(kind, name)
            for kind in table_at(document, "dependencies")
            for name in list_at(document, "dependencies", kind)
            if kind in _KINDS and isinstance(name, str) and re.fullmatch(r"[\w./ -]+", name)
        ]

    def _dependency(self, kind: str, name: str) -> Path:
        """Early releases leave the extension out, and a pack may use the core's files."""
        spellings = [name] if Path(name).suffix in (".md", ".yaml", ".yml") else [f"{name}.md", f"{name}.yaml"]
        places = [join(base / kind, one) for base in (self.base, self.survey.root / _FOLDER) for one in spellings]
        return next((place for place in places if place in self.digests or self.survey.has(place)), places[0])

    def _guard(
        self, path: Path, named_by: Path | None, format: Format | None = None, known_as: tuple[str, ...] = ()
    ) -> None:
        kind = path.parent.name
        self.survey.guard(
            path,
            ROLE_OF_FOLDER.get(kind, Role.RESOURCE),
            format,
            required=named_by is not None,
            named_by=named_by,
            names=known_as,
            digest=self.digests.get(path, ""),
            copies=(self.survey.root / ".claude/commands/BMad" / kind / path.name,),
            traits=self.traits,
        )


def _generic_personas(root: Path, _: str) -> list[Resource]:
    stems = ("analyst", "pm", "po", "architect", "ux-expert", "dev", "sm", "qa")
    folder = root / _FOLDER / "agents"
    return [Resource(folder / f"{stem}.md", Role.PERSONA, Format.TEXT, traits=_traits("")) for stem in stems]


STARTER = Starter(4, lambda root, tool: _release(root / _FOLDER, "", tool=tool), _generic_personas)
LAYOUT = Layout("bmad-v4", _survey, markers=_FOLDERS, precedence=20)
