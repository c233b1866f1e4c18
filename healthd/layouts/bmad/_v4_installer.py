"""The files that BMAD v4's installer writes, worked out from its package."""

import os
from pathlib import Path
from typing import Any

from fallbacks.formats import Format
from healthd.documents import list_at, parsed, table_at, text_at
from healthd.layouts.bmad.releases import Archive, Files, Shipped, as_yaml, below, data_in, now, surviving
from healthd.layouts.bmad.tools import DEFAULT_TOOL, V4_COMMANDS
from healthd.layouts.survey import join
from healthd.model import sha_of

_GUIDES = ("user-guide.md", "working-in-the-brownfield.md", "enhanced-ide-development-workflow.md")
_COMMAND_HEADS = {
    "agents": "# /{} Command\n\nWhen this command is used, adopt the following agent persona:\n\n",
    "tasks": "# /{} Task\n\nWhen this command is used, execute the following task:\n\n",
}


def unpack(archive: Archive, version: str, base: Path, tool: str) -> Files:
    common = below(archive, "common")
    guides = {name: archive[f"docs/{name}"] for name in _GUIDES if f"docs/{name}" in archive}
    core = {**below(archive, "bmad-core"), **common, **guides}
    is_core = base.name == ".bmad-core"
    own = core if is_core else below(archive, f"expansion-packs/{base.name[1:]}")
    if not own:
        return {}
    manifest = base / "install-manifest.yaml"
    was = surviving(manifest)
    sources = {**core, **own}
    listed = {join(base.parent, text_at(row, "path")) for row in list_at(was, "files")}
    wanted = [name for name in sources if base / name in listed] or [*own, *common, *_borrowed(own, core)]
    files = {
        base / name: sources[name]._replace(data=sources[name].data.replace(b"{root}", base.name.encode()))
        for name in wanted
    }
    commands = base.parent / V4_COMMANDS
    has_commands = is_core and (tool == DEFAULT_TOOL or os.path.isdir(commands))
    config = parsed(data_in(own, "config.yaml"), Format.YAML)
    document = {
        "version": version if is_core else text_at(config, "version"),
        "installed_at": now(),
        "install_type": "full" if is_core else "expansion-pack",
        **({"agent": None} if is_core else {"expansion_pack_id": base.name[1:]}),
        "ides_setup": [DEFAULT_TOOL] * has_commands,
        "expansion_packs": [],
        "files": [
            {"path": str(path.relative_to(base.parent)), "hash": sha_of(one.data)[:16], "modified": False}
            for path, one in files.items()
        ],
    }
    for path, one in list(files.items()) if has_commands else ():
        if head := _COMMAND_HEADS.get(path.parent.name):
            files[commands / path.parent.name / path.name] = Shipped(head.format(path.stem).encode() + one.data)
    return {**files, manifest: Shipped(as_yaml(document))}


def _borrowed(own: Archive, core: Archive) -> list[str]:
    """The core's files that a pack's agents depend on, which the installer copies into the pack."""
    agents = [parsed(one.data, Format.FENCED_YAML) for one in below(own, "agents").values()]
    names = [f"{kind}/{name}" for agent in agents for kind, name in dependencies_of(agent)]
    return [name for name in names if name in core]


def dependencies_of(agent: Any) -> list[tuple[Any, Any]]:
    return [(kind, name) for kind in table_at(agent, "dependencies") for name in list_at(agent, "dependencies", kind)]
