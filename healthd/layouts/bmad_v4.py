"""BMAD v4 in `.bmad-core/`, and its expansion packs beside it."""

import re
from dataclasses import replace
from pathlib import Path

from fallbacks.formats import Format
from healthd.layouts.base.bmad import ROLE_OF_FOLDER, names
from healthd.layouts.base.declarations import WrongPrefix
from healthd.layouts.base.survey import Layout, Survey, join, list_at, table_at, text_at
from healthd.model.resource import Role, Traits
from healthd.probes.files import is_within, read_state

_FOLDER = ".bmad-core"
_MANIFEST = "install-manifest.yaml"
_KINDS = ("agents", "tasks", "templates", "checklists", "workflows", "data", "utils", "agent-teams")
_WITHOUT_DOT = r"(?<![\w./-])bmad-core/"


def _survey(survey: Survey) -> None:
    core = survey.root / _FOLDER
    if not survey.has(core):
        return
    packs = [manifest.parent for manifest in survey.files(survey.root, f".bmad-*/{_MANIFEST}")]
    for base in dict.fromkeys([core, *packs]):
        _Install(survey, base).guard()
    for path in survey.files(survey.root, ".claude/commands/BMad/*/*.md"):
        survey.guard(path, Role.RESOURCE)


class _Install:
    def __init__(self, survey: Survey, base: Path) -> None:
        self.survey = survey
        self.base = base
        self.manifest = base / _MANIFEST
        document = survey.document(self.manifest)
        version = re.sub(r"[^\w.-]", "", text_at(document, "version")) or "4"
        self.traits = Traits(get_from=f"`npx bmad-method@{version} install`")
        self.is_whole_core = base.name == _FOLDER and text_at(document, "install_type") in ("full", "")
        rows = [(text_at(row, "path"), text_at(row, "hash")) for row in list_at(document, "files")]
        listed = {join(survey.root, name): digest for name, digest in rows if name}
        self.digests = {path: digest for path, digest in listed.items() if is_within(path, base)}

    def guard(self) -> None:
        survey, config = self.survey, self.base / "core-config.yaml"
        if self.is_whole_core or config in self.digests:
            traits = replace(self.traits, needs_mapping=True, minimal="bmad-v4.yaml")
            survey.guard(config, Role.CONFIG, required=True, digest=self.digests.get(config, ""), traits=traits)
        survey.guard_if_present(self.manifest, Role.RESOURCE, required=True, traits=self.traits)
        present = [path for kind in _KINDS for path in survey.files(self.base / kind, "*")]
        paths = [*self.digests, *(path for path in present if path.suffix in (".md", ".yaml", ".yml"))]
        needed = {}
        for path in dict.fromkeys(paths):
            if path.parent == self.base / "agents":
                needed.update(dict.fromkeys(self._guard_agent(path), path))
        for path in [*paths, *needed]:
            self._guard(path, self.manifest if path in self.digests else needed.get(path))

    def _guard_agent(self, path: Path) -> list[Path]:
        """Returns the files that the agent depends on, if its user has changed or written it."""
        document = self.survey.document(path, Format.FENCED_YAML)
        known_as = names(path.stem, *(text_at(document, "agent", key) for key in ("title", "name", "id")))
        self._guard(path, self.manifest if path in self.digests else None, Format.FENCED_YAML, known_as)
        # Some released agents name files that were never shipped.
        state = read_state(path)
        if not state.data or state.sha.startswith(self.digests.get(path) or "-"):
            return []
        if re.search(_WITHOUT_DOT, self.survey.text(path)) and not self.survey.exists(self.survey.root / "bmad-core"):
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


LAYOUT = Layout("bmad-v4", _survey, markers=(_FOLDER,), precedence=20)
