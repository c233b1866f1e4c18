"""BMAD v6 in `_bmad/`, with the skills that its installer moves to each tool's folder."""

import functools
import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from fallbacks.formats import Format
from healthd.documents import list_at, table_at, text_at
from healthd.layouts.bmad import _documents
from healthd.layouts.bmad._common import PACKAGE, ROLE_OF_FOLDER, SESSION_STATE, is_unread, names, version_in
from healthd.layouts.bmad._v6_installer import OWN_MODULES, unpack
from healthd.layouts.bmad.releases import Release, Starter
from healthd.layouts.bmad.tools import DEFAULT_TOOL, V6_SHARED_SKILLS, V6_SKILLS
from healthd.layouts.bmad.versions import V6_FOLDER, V6_OUTPUT
from healthd.layouts.declarations import PreciousFolder, Program
from healthd.layouts.keeping import LOOSE
from healthd.layouts.survey import Survey, join
from healthd.layouts.validators import MAPPING, matching
from healthd.model import Resource, Role, Traits
from healthd.probes.files import is_within

_OF_DOCUMENTS = ("_artifacts", "output_folder", "_output", "_location")
_SKILL = "SKILL.md"
# A header with the column `path`, and a row. Without them most of the install would go unguarded, in silence.
_LISTS_PATHS = matching(r'\A\s*+(?:[^,\r\n]*+,)*?"?path"?(?:,[^\r\n]*+)?[\r\n]\s*+\S')
_INSTALLERS_TABLES = (
    *(f"_config/{name}.csv" for name in ("files-manifest", "skill-manifest", "bmad-help")),
    *(f"{module}/module-help.csv" for module in OWN_MODULES),
)
_GENERATED = (
    *(f"_config/{name}" for name in ("manifest.yaml", "files-manifest.csv", "skill-manifest.csv", "bmad-help.csv")),
    *(f"{folder}{name}" for folder in ("", "custom/") for name in ("config.toml", "config.user.toml")),
    *(f"{module}/config.yaml" for module in OWN_MODULES),
    "custom/.gitignore",
    "render/.gitignore",
)
# The installer's own template leaves `{project-root}/...` without quotes.
_BARE_PLACEHOLDER = (rb"(?m)^([ \t]*[\w-]+:[ \t]+)(\{[\w-]+\}[/\\][^\s']*)", rb"\1'\2'")


def declare(survey: Survey) -> None:
    base = survey.root / V6_FOLDER
    if survey.has(base):
        _guard_folder(survey, base)
    _keep_output(survey, survey.root / V6_OUTPUT)


def _keep_output(survey: Survey, folder: Path) -> None:
    _documents.keep_named(survey, [folder])
    if "bmad" in folder.name and folder != survey.root and is_within(folder, survey.root) and survey.has(folder):
        impact = "BMAD's agents no longer have the plans and stories that they work from."
        survey.declare(PreciousFolder(folder, "BMAD's output folder", impact))


def _guard_folder(survey: Survey, base: Path) -> None:
    _documents.keep_named(survey, [base / name for name in ("custom", "_memory", "memory")])
    if _has_only_overrides(survey, base):
        for path in survey.files(base / "custom", "*.toml"):
            survey.guard(path, Role.CONFIG)
    else:
        _Install(survey).guard()


def _has_only_overrides(survey: Survey, base: Path) -> bool:
    """A team may commit `custom`, and leave the install to each person."""
    if not survey.has(base / "custom") or survey.has(base / "_config") or survey.files(base, "*.toml"):
        return False
    return not survey.files(base, "*/config.yaml") and not survey.files(survey.root, f".*/skills/bmad-*/{_SKILL}")


def _release(base: Path, version: str, folders: list[Path], foreign: Collection[Path] = (), tool: str = "") -> Release:
    """`foreign` are the files that the package does not hold: other modules', and compiled agents."""
    generated = frozenset(base / name for name in _GENERATED)
    unpack_here = functools.partial(unpack, base=base, folders=folders, tool=tool)

    def supplies(resource: Resource) -> bool:
        is_listed = resource.named_by is not None and resource.named_by.parent == base / "_config"
        return resource.path in generated or (is_listed and resource.path not in foreign)

    return Release(6, base, unpack_here, supplies, PACKAGE, version, generated=generated)


def _traits(version: str) -> Traits:
    return Traits(get_from=f"`npx {PACKAGE}@{version or 6} install`")


class _Install:
    def __init__(self, survey: Survey) -> None:
        self.survey = survey
        self.base = survey.root / V6_FOLDER
        self.files_manifest = self.base / "_config/files-manifest.csv"
        self.manifest = survey.document(self.base / "_config/manifest.yaml")
        self.version = version_in(text_at(self.manifest, "installation", "version")) or self._stamped_version()
        self.traits = _traits(self.version)
        self.digests = {_inner(row): text_at(row, "hash") for row in self._rows(self.files_manifest.name)}
        self.has_scripts = any(name.startswith("scripts/") for name in self.digests)
        self.foreign: set[Path] = set()
        self.config = survey.document(self.base / "config.toml")
        self.skills = {
            _inner(row).rpartition("/")[0]: skill
            for row in self._rows("skill-manifest.csv")
            if re.fullmatch(r"\w[\w.-]*", skill := text_at(row, "canonicalId"))
        } or {
            found[1]: found[2] for name in self.digests if (found := re.fullmatch(r"(.*/(\w[\w.-]*))/SKILL\.md", name))
        }
        """Each skill's id, by the folder that the files manifest has it in."""
        self.agents = {
            str(key): (text_at(agent, "title"), text_at(agent, "name"))
            for key, agent in table_at(self.config, "agents").items()
        }
        self.agent_files = []
        # An upgrade to a release that has no agent manifest removes the agents' files, and leaves the old manifest.
        is_left_over = (self.agents or self.has_scripts) and "_config/agent-manifest.csv" not in self.digests
        for row in () if is_left_over else self._rows("agent-manifest.csv"):
            self.agents[text_at(row, "name")] = (text_at(row, "title"), text_at(row, "displayName"))
            if _inner(row).endswith(".md") and not _inner(row).endswith(_SKILL):
                self.agent_files.append((join(self.base, _inner(row)), text_at(row, "name")))

    def guard(self) -> None:
        survey, base = self.survey, self.base
        self._guard_configs()
        for path, name in self.agent_files:
            known_as = names(name, *self.agents[name])
            survey.guard(path, Role.PERSONA, required=True, named_by=base, names=known_as, traits=self.traits)
        tool_folders = self._tool_folders()
        for name, digest in self.digests.items():
            if name and "__pycache__" not in name and not _is_personal(name):
                self._guard_listed(name, digest, tool_folders)
        for skill in dict.fromkeys([*self.skills.values(), *filter(_is_agent_skill, self.agents)]):
            for folder in tool_folders:
                self._guard(folder / skill / _SKILL, skill)
        # A folder that was written by hand has neither a version nor manifests.
        if self.version or any(survey.has(base / name) for name in _INSTALLERS_TABLES):
            traits = replace(self.traits, validators=(_LISTS_PATHS,))
            survey.guard(self.files_manifest, Role.RESOURCE, required=True, traits=traits)
        survey.declare(_release(base, self.version, tool_folders, frozenset(self.foreign)))
        for path in survey.files(base / "_config", "*.csv") + survey.files(base / "_config", "*.yaml"):
            survey.guard(path, Role.RESOURCE, traits=self.traits)
        if self.has_scripts:
            survey.declare(Program("uv", "BMAD's skills, which run their scripts through it"))
        self._guard_state()

    def _guard_configs(self) -> None:
        survey, base, digests = self.survey, self.base, self.digests
        mapping = replace(self.traits, validators=(MAPPING,))
        # Early releases have no central config, only one for each module.
        is_early = any(survey.has(base / module / "config.yaml") for module in OWN_MODULES) or bool(digests)
        is_early |= bool(re.match(r"6\.[0-3]\.", self.version)) or survey.has(base / "_config/agent-manifest.csv")
        signs = ("config.toml", "config.user.toml", "scripts/resolve_config.py")
        if not is_early or any(name in digests or survey.has(base / name) for name in signs):
            traits = replace(mapping, minimal="bmad-v6.toml")
            survey.guard(base / "config.toml", Role.CONFIG, required=True, traits=traits)
        for name, digest in digests.items():
            if re.fullmatch(r"[\w-]+/config\.yaml", name):
                traits = replace(
                    mapping, minimal="bmad-v6.yaml", read_by_model=True, shipped_slips=(_BARE_PLACEHOLDER,)
                )
                survey.guard(base / name, Role.CONFIG, required=True, digest=digest, traits=traits)
        for path in [*survey.files(base, "*.toml"), *survey.files(base / "custom", "*.toml")]:
            digest = digests.get(str(path.relative_to(base)), "")
            is_required = bool(digest) and not _is_personal(path.name)
            survey.guard(path, Role.CONFIG, required=is_required, digest=digest, traits=self.traits)

    def _stamped_version(self) -> str:
        stamps = "".join(self.survey.text(self.base / module / "config.yaml") for module in OWN_MODULES)
        found = re.search(r"(?m)^# Version: (\S+)", stamps)
        return version_in(found[1]) if found else ""

    def _tool_folders(self) -> list[Path]:
        ours = {*self.skills.values(), *filter(_is_agent_skill, self.agents)}
        found = self.survey.files(self.survey.root, f".*/skills/bmad-*/{_SKILL}")
        if not ours:
            # With the config and the manifests all gone, the personas' own folders still tell.
            agents = [path.parent.name for path in found if _is_agent_skill(path.parent.name)]
            self.agents.update(dict.fromkeys(agents, ("", "")))
            ours.update(agents)
        folders = [path.parents[1] for path in found if path.parent.name in ours]
        tools = list_at(self.manifest, "ides") if self.skills else []
        if DEFAULT_TOOL in tools:
            folders.append(self.survey.root / V6_SKILLS)
        elif tools and not folders:
            folders.append(self.survey.root / V6_SHARED_SKILLS)
        return sorted(set(folders))

    def _guard_listed(self, name: str, digest: str, tool_folders: list[Path]) -> None:
        source = name
        while source and source not in self.skills:
            source = source.rpartition("/")[0]
        skill = self.skills[source] if source else ""
        places = [folder / skill / name[len(source) + 1 :] for folder in tool_folders] if skill else []
        # The installer unpacks each skill here for a moment before it moves it, so history proves nothing.
        is_in_place = self.survey.exists if places else self.survey.has
        if not skill or is_in_place(self.base / source / _SKILL):
            places.append(join(self.base, name))
        if name.partition("/")[0] not in (*OWN_MODULES, "scripts", "_memory") or name == "_memory/config.yaml":
            self.foreign.update(places)
        for place in places:
            if not is_unread(name) or self.survey.has(place):
                self._guard(place, skill, digest, tuple(other for other in places if other is not place))

    def _guard(self, path: Path, skill: str, digest: str = "", copies: tuple[Path, ...] = ()) -> None:
        format, known_as = None, names()
        if path.name == _SKILL and skill:
            format = Format.FRONT_MATTER
            role = Role.PERSONA if skill in self.agents or _is_agent_skill(skill) else Role.TASK
            known_as = names(skill, re.sub(r"^bmad-(agent-)?", "", skill), *self.agents.get(skill, ()))
        elif word := next((word for word in ("template", "checklist") if word in path.stem), None):
            role = Role(word)
            known_as = names(f"{skill}-{path.stem}", path.stem) if skill else ()
        else:
            role = Role.RESOURCE if skill else ROLE_OF_FOLDER.get(path.parent.name, Role.RESOURCE)
        traits = replace(self.traits, validators=(MAPPING,)) if format else self.traits
        if path.suffix in (".yaml", ".yml") and not self.has_scripts:
            traits = replace(traits, read_by_model=True)
        self.survey.guard(
            path,
            role,
            format,
            required=True,
            named_by=self.files_manifest,
            names=known_as,
            digest=digest,
            copies=copies,
            traits=traits,
        )

    def _guard_state(self) -> None:
        survey = self.survey
        layers = [survey.document(self.base / name) for name in ("custom/config.user.toml", "custom/config.toml")]
        layers += [survey.document(self.base / "config.user.toml"), self.config]

        def setting(key: str, *table: str) -> str:
            chosen = next(filter(None, (text_at(layer, *table, key) for layer in layers)), "")
            return chosen or text_at(survey.document(self.base / "bmm/config.yaml"), key)

        output = self._folder(setting("output_folder", "core") or V6_OUTPUT)
        named = setting("implementation_artifacts", "modules", "bmm") or "{output_folder}/implementation-artifacts"
        artifacts = self._folder(named.replace("{output_folder}", str(output)))
        # Later releases have scripts that parse it.
        has_script = not self.digests or any(re.search(r"/sprint_\w+\.py$", name) for name in self.digests)
        by_model = replace(SESSION_STATE, read_by_model=True, shipped_slips=(_BARE_PLACEHOLDER,))
        status = artifacts / "sprint-status.yaml"
        survey.guard_if_present(status, Role.STATE, traits=SESSION_STATE if has_script else by_model)
        planning = self._folder(setting("planning_artifacts", "modules", "bmm") or str(output))
        for folder in dict.fromkeys([output, artifacts, planning]):
            for path in survey.files(folder, "**/.memlog.md") if folder != survey.root else ():
                survey.guard(path, Role.STATE, Format.FRONT_MATTER, traits=SESSION_STATE)
        _keep_output(survey, output)
        modules = [table for layer in layers for table in table_at(layer, "modules").values()]
        if self.config is None:
            modules += map(survey.document, survey.files(self.base, "*/config.yaml"))
        others = [text_at(one, key) for one in modules for key in table_at(one) if str(key).endswith(_OF_DOCUMENTS)]
        folders = [self._folder(name.replace("{output_folder}", str(output))) for name in others if name]
        _documents.keep_named(survey, [artifacts, planning, *folders])
        if knowledge := setting("project_knowledge", "modules", "bmm"):
            _documents.keep_named(survey, [self._folder(knowledge)], LOOSE)

    def _folder(self, value: str) -> Path:
        return join(self.survey.root, re.sub(r"^\{project-root\}/?", "", value))

    def _rows(self, name: str) -> list[Any]:
        return list(self.survey.document(self.base / "_config" / name, Format.CSV) or ())


def _inner(row: Any) -> str:
    return text_at(row, "path").replace("\\", "/").removeprefix(f"{V6_FOLDER}/")


def _is_personal(name: str) -> bool:
    """One person's answers. BMAD does without them, and teams keep them out of git."""
    return name.endswith(".user.toml")


def _is_agent_skill(name: str) -> bool:
    return re.fullmatch(r"bmad-agent-[\w-]+", name) is not None


def _generic_personas(root: Path, tool: str) -> list[Resource]:
    folder = root / (V6_SKILLS if tool == DEFAULT_TOOL else V6_SHARED_SKILLS)
    skills = [f"bmad-agent-{stem}" for stem in ("analyst", "pm", "architect", "ux-designer", "dev")]
    return [
        Resource(folder / skill / _SKILL, Role.PERSONA, Format.FRONT_MATTER, names=(skill,), traits=_traits(""))
        for skill in skills
    ]


STARTER = Starter(lambda root, tool: _release(root / V6_FOLDER, "", [], tool=tool), _generic_personas)
