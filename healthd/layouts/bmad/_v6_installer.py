"""The files that BMAD v6's installer writes, worked out from its package.

Generated files get the same bytes again, except those with time stamps and the tables `files-manifest.csv` and
`bmad-help.csv`. External modules, the agents that 6.0 compiles, and the agent, task and workflow manifests of early
releases cannot be rebuilt. A release without `_bmad/config.toml`, such as 6.3.0, cannot be set up anew.
"""

import csv
import io
import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from fallbacks.formats import Format, decode_text
from fallbacks.stand_ins import is_stand_in
from healthd.documents import at, list_at, parsed, table_at, text_at
from healthd.errors import HealthdError
from healthd.layouts.bmad.releases import Archive, Files, Shipped, as_yaml, below, data_in, now, surviving
from healthd.model import sha_of
from healthd.probes.files import read_state

OWN_MODULES = ("core", "bmm")
_PLATFORMS = "tools/installer/ide/platform-codes.yaml"
_GENERATOR = "tools/installer/core/manifest-generator.js"


class _Answer(NamedTuple):
    module: str
    key: str
    value: Any
    is_personal: bool
    is_default: bool


def unpack(archive: Archive, version: str, base: Path, folders: Sequence[Path], tool: str) -> Files:
    """`folders` hold the skills. A new install has none yet, and names its `tool`."""
    platforms = table_at(parsed(data_in(archive, _PLATFORMS), Format.YAML), "platforms")
    targets = {name: base.parent / text_at(one, "installer", "target_dir") for name, one in platforms.items()}
    if tool and "src/scripts/resolve_config.py" not in archive:
        raise HealthdError("unsupported", f"Only its own installer can set up {version}: npx bmad-method@{version}.")
    if tool and tool not in targets:
        raise HealthdError("usage", f"BMAD {version} knows no tool called {tool}. It knows {', '.join(targets)}.")
    folders = [targets[tool]] if tool else folders
    manifest = surviving(base / "_config/manifest.yaml")
    listed = {
        text_at(row, "path"): text_at(row, "hash") for row in surviving(base / "_config/files-manifest.csv") or ()
    }
    modules = {name: below(archive, f"src/{name}-skills") or below(archive, f"src/{name}") for name in OWN_MODULES}
    named = {text_at(one, "name") for one in list_at(manifest, "modules")}
    is_bare = not named and not any(os.path.isdir(base / name) for name in OWN_MODULES)
    modules = {
        name: files
        for name, files in modules.items()
        if name == "core" or tool or is_bare or name in named or _shows(files, base / name, folders)
    }
    sources = _sources(archive, modules)
    skills = [name.removesuffix("/SKILL.md") for name in sources if name.endswith("/SKILL.md")]
    shims = [
        skill
        for skill in skills
        if "/v6-shims/" in skill or text_at(_about(skill, sources), "metadata", "lifecycle") == "shim"
    ]
    has_shims = at(manifest, "installation", "installShims") is True or any(
        os.path.isdir(folder / os.path.basename(skill)) for folder in folders for skill in shims
    )
    unwanted = () if has_shims else tuple(f"{skill}/" for skill in shims)
    sources = {
        name: one for name, one in sources.items() if (name in listed if listed else not name.startswith(unwanted))
    }
    skills = sorted((one for one in skills if f"{one}/SKILL.md" in sources), key=lambda one: (one[:4] != "core", one))

    made = _configs(archive, version, base, modules)
    # Where a config has the manifest's hash again, the defaults in it were the user's answers.
    proven = {key for name, one in made.items() if sha_of(one.data) == listed.get(name) for key in one.guessed}
    made = {
        name: one._replace(guessed=tuple(key for key in one.guessed if key not in proven)) for name, one in made.items()
    }
    # Several tools share a folder, so only some can be told from it.
    tools = [name for name, place in targets.items() if place in folders and [*targets.values()].count(place) == 1]
    made["_config/manifest.yaml"] = _manifest(version, modules, [tool] if tool else tools, has_shims)
    hashed = {**sources, **{name: _as_it_stays(base / name, one) for name, one in made.items()}}
    made["_config/files-manifest.csv"] = _files_manifest(hashed)
    if skills:
        made["_config/skill-manifest.csv"] = _skill_manifest(skills, sources)
        made["_config/bmad-help.csv"] = _help_table(modules)
    files = {base / name: one for name, one in made.items()}
    for name, one in sources.items():
        skill = next((skill for skill in skills if name.startswith(f"{skill}/")), None)
        places = [folder / name[skill.rfind("/") + 1 :] for folder in folders] if skill else [base / name]
        files.update(dict.fromkeys(places if "__pycache__" not in name else (), one))
    return files


def _shows(module: Archive, own_folder: Path, folders: Sequence[Path]) -> bool:
    skills = [PurePosixPath(name).parent.name for name in module if name.endswith("/SKILL.md")]
    return os.path.isdir(own_folder) or any(os.path.isdir(folder / skill) for folder in folders for skill in skills)


def _sources(archive: Archive, modules: dict[str, dict[str, Shipped]]) -> dict[str, Shipped]:
    """What is copied as it is, by its name in the files manifest."""
    scripts = {f"scripts/{name}": one for name, one in below(archive, "src/scripts").items() if "/" not in name}
    return scripts | {
        f"{module}/{name}": one
        for module, files in modules.items()
        for name, one in files.items()
        if name not in ("module.yaml", "config.yaml") and not re.search(r"\.agent\.yaml$|-sidecar/", name)
    }


def _as_it_stays(path: Path, made: Shipped) -> Shipped:
    data = read_state(path).data
    return Shipped(data) if data and not is_stand_in(data) else made


def _manifest(version: str, modules: Iterable[str], tools: list[str], has_shims: bool) -> Shipped:
    stamp = {"version": version, "installDate": now(), "lastUpdated": now()}
    rows = [{"name": name, **stamp, "source": "built-in", "npmPackage": None, "repoUrl": None} for name in modules]
    return Shipped(as_yaml({"installation": {**stamp, "installShims": has_shims}, "modules": rows, "ides": tools}))


def _files_manifest(files: Archive) -> Shipped:
    rows = [
        (path.suffix[1:] or "file", path.stem, path.parts[0], name, sha_of(one.data))
        for name, one in sorted(files.items())
        # The overrides in `custom` are the user's, and the installer does not list them.
        if not (path := PurePosixPath(name)).match("custom/*.toml")
    ]
    return _csv("type,name,module,path,hash", rows)


def _about(skill: str, sources: Archive) -> object:
    return parsed(sources[f"{skill}/SKILL.md"].data, Format.FRONT_MATTER)


def _skill_manifest(skills: Iterable[str], sources: Archive) -> Shipped:
    rows = []
    for skill in skills:
        about = _about(skill, sources)
        said = text_at(about, "name"), " ".join(text_at(about, "description").split())
        rows.append((os.path.basename(skill), *said, skill.partition("/")[0], f"_bmad/{skill}/SKILL.md"))
    return _csv("canonicalId,name,description,module,path", rows)


def _help_table(modules: dict[str, dict[str, Shipped]]) -> Shipped:
    tables = [files["module-help.csv"] for _, files in sorted(modules.items()) if "module-help.csv" in files]
    lines = [decode_text(table.data).splitlines() for table in tables]
    rows = [line for index, own in enumerate(lines) for line in own[bool(index) :] if line]
    return Shipped("".join(f"{row}\n" for row in rows).encode())


def _csv(header: str, rows: Iterable[Sequence[str]]) -> Shipped:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows(rows)
    return Shipped(f"{header}\n{text.getvalue()}".encode())


def _configs(archive: Archive, version: str, base: Path, modules: Mapping[str, Archive]) -> dict[str, Shipped]:
    """By their names below `base`. The installer writes each answer to several of them, so one often survives."""
    schemas = {name: parsed(data_in(files, "module.yaml"), Format.YAML) for name, files in modules.items()}
    answers = _answers(base, schemas)
    made = {}
    for module in modules:
        own = [one for name in dict.fromkeys([module, "core"]) for one in answers if one.module == name]
        head = f"# {module.upper()} module, regenerated by healthd\n# Version: {version}\n# Date: {now()}\n\n"
        made[f"{module}/config.yaml"] = _config(head + as_yaml({one.key: one.value for one in own}).decode(), own)
    if "src/scripts/resolve_config.py" not in archive:
        return made
    source = decode_text(data_in(archive, _GENERATOR))
    team, personal = ([one for one in answers if one.is_personal is wanted] for wanted in (False, True))
    team_tables, personal_tables = _answer_tables(team) + _agent_tables(schemas), _answer_tables(personal)
    made["config.toml"] = _config("\n".join([_comment(source, "teamHeader ="), *team_tables]), team)
    made["config.user.toml"] = _config("\n".join([_comment(source, "userHeader ="), *personal_tables]), personal)
    for name in ("config.toml", "config.user.toml"):
        made[f"custom/{name}"] = _config(_comment(source, f"customDir, '{name}'") or "# Your overrides.\n", [])
    return {**made, "custom/.gitignore": Shipped(b"*.user.toml\n"), "render/.gitignore": Shipped(b"*\n!.gitignore\n")}


def _answers(base: Path, schemas: Mapping[str, Any]) -> list[_Answer]:
    central = [surviving(base / name) for name in ("config.toml", "config.user.toml")]
    own = {module: table_at(surviving(base / module / "config.yaml")) for module in schemas}
    answers: list[_Answer] = []
    for module, schema in schemas.items():
        keys = ("core",) if module == "core" else ("modules", module)
        tables = [*(table_at(one, *keys) for one in central), own[module], *(own.values() if module == "core" else ())]
        for key, question in table_at(schema).items():
            if "prompt" in table_at(question):
                given = next((table[key] for table in tables if key in table), None)
                value = _default(question, base, answers, module) if given is None else given
                answers.append(_Answer(module, key, value, question.get("scope") == "user", given is None))
    return answers


def _default(question: dict[str, Any], base: Path, earlier: list[_Answer], module: str) -> Any:
    value = question.get("default", "")
    if not isinstance(value, str):
        return value
    known = {one.key: str(one.value).removeprefix("{project-root}/") for one in earlier}
    known["directory_name"] = base.parent.name
    value = re.sub(r"\{(\w+)\}", lambda found: known.get(found[1], found[0]), value)
    return value if module == "core" else (text_at(question, "result") or "{value}").replace("{value}", value)


def _answer_tables(answers: list[_Answer]) -> list[str]:
    tables: dict[str, dict[str, Any]] = {}
    for one in answers:
        name = "core" if one.module == "core" else f"modules.{one.module}"
        tables.setdefault(name, {})[one.key] = one.value
    return [_toml_table(name, values) for name, values in tables.items()]


def _agent_tables(schemas: Mapping[str, Any]) -> list[str]:
    tables = []
    for module, schema in schemas.items():
        for agent in list_at(schema, "agents"):
            said = {key: agent[key] for key in ("name", "title", "icon", "description") if text_at(agent, key)}
            team = text_at(agent, "team") or module
            tables.append(_toml_table(f"agents.{text_at(agent, 'code')}", {"module": module, "team": team, **said}))
    return tables


def _toml_table(name: str, values: Mapping[str, Any]) -> str:
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False, default=str)}\n" for key, value in values.items()]
    return f"[{name}]\n{''.join(lines)}"


def _comment(source: str, after: str) -> str:
    """The comment that the installer puts on top, read from its source as text, so that the file has its hash again."""
    block = source.partition(after)[2].partition("'',")[0]
    return "".join(f"{line}\n" for line in re.findall(r"(?m)^\s*'(#.*)',$", block))


def _config(text: str, answers: list[_Answer]) -> Shipped:
    return Shipped(text.encode(), guessed=tuple(one.key for one in answers if one.is_default))
