"""The files that BMAD v6's installer writes, worked out from its package."""

import csv
import io
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

from fallbacks.formats import Format, decode_text
from fallbacks.stand_ins import is_stand_in
from healthd.documents import at, list_at, parsed, table_at, text_at
from healthd.errors import HealthdError
from healthd.layouts.bmad.installer import as_yaml, below, now, sha, surviving
from healthd.layouts.bmad.releases import Archive, Files, Shipped
from healthd.layouts.bmad.v6_configs import regenerate_configs
from healthd.probes.files import read_state

_MODULES = ("core", "bmm")
_PLATFORMS = "tools/installer/ide/platform-codes.yaml"


def unpack(archive: Archive, version: str, base: Path, folders: Sequence[Path], tool: str) -> Files:
    """`folders` hold the skills. A new install has none yet, and names its `tool`."""
    platforms = table_at(parsed(archive.get(_PLATFORMS, Shipped(b"")).data, Format.YAML), "platforms")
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
    modules = {name: below(archive, f"src/{name}-skills") or below(archive, f"src/{name}") for name in _MODULES}
    named = {text_at(one, "name") for one in list_at(manifest, "modules")}
    is_bare = not named and not any(os.path.isdir(base / name) for name in _MODULES)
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

    made = regenerate_configs(archive, version, base, modules)
    # Where a config has the manifest's hash again, the defaults in it were the user's answers.
    proven = {key for name, one in made.items() if sha(one.data) == listed.get(name) for key in one.guessed}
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
        (path.suffix[1:] or "file", path.stem, path.parts[0], name, sha(one.data))
        for name, one in sorted(files.items())
        # The overrides in `custom` are the user's, and the installer does not list them.
        if not (path := PurePosixPath(name)).match("custom/*.toml")
    ]
    return _table("type,name,module,path,hash", rows)


def _about(skill: str, sources: Archive) -> object:
    return parsed(sources[f"{skill}/SKILL.md"].data, Format.FRONT_MATTER)


def _skill_manifest(skills: Iterable[str], sources: Archive) -> Shipped:
    rows = []
    for skill in skills:
        about = _about(skill, sources)
        said = text_at(about, "name"), " ".join(text_at(about, "description").split())
        rows.append((os.path.basename(skill), *said, skill.partition("/")[0], f"_bmad/{skill}/SKILL.md"))
    return _table("canonicalId,name,description,module,path", rows)


def _help_table(modules: dict[str, dict[str, Shipped]]) -> Shipped:
    tables = [files["module-help.csv"] for _, files in sorted(modules.items()) if "module-help.csv" in files]
    lines = [decode_text(table.data).splitlines() for table in tables]
    rows = [line for index, own in enumerate(lines) for line in own[bool(index) :] if line]
    return Shipped("".join(f"{row}\n" for row in rows).encode())


def _table(header: str, rows: Iterable[Sequence[str]]) -> Shipped:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows(rows)
    return Shipped(f"{header}\n{text.getvalue()}".encode())
