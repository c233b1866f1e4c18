"""A project that moves, and what its agents keep in the home under its path."""

import json
import os
import re
import shutil

from tests.support.world import write

SETTINGS = '{"permissions": {"deny": ["Read(.env)"]}}\n'


def furnish(root, name="shop"):
    write(root / ".claude/settings.json", SETTINGS)
    write(root / "CLAUDE.md", f"# {name}\n\nKeep the prices in cents.\n")
    return root


def enter(world, folder):
    world.project = folder
    os.chdir(folder)
    return folder


def rename(world, name="store"):
    """Returns the old path."""
    old, new = world.project, world.project.parent / name
    new.parent.mkdir(parents=True, exist_ok=True)
    enter(world, old.rename(new))
    return old


def copy_and_delete(world, new, copy=shutil.copy2):
    """What `mv` does across file systems. Returns the old path."""
    old = world.project
    enter(world, shutil.copytree(old, new, symlinks=True, copy_function=copy))
    shutil.rmtree(old)
    return old


def claude_folder(world, path):
    return world.home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(path))


def claude_session(world, path, name):
    record = {"parentUuid": None, "type": "user", "message": {"content": name}, "uuid": name, "cwd": str(path)}
    return write(claude_folder(world, path) / f"{name}.jsonl", json.dumps(record) + "\n")


def gemini_project(world, path, name):
    own = world.home / ".gemini"
    listed = json.loads((own / "projects.json").read_text())["projects"] if own.exists() else {}
    write(own / "projects.json", json.dumps({"projects": {**listed, str(path): name}}, indent=2))
    for base in ("tmp", "history"):
        write(own / base / name / ".project_root", str(path))
    write(own / "tmp" / name / f"chats/session-{name}.jsonl", "{}\n")
    write(own / "tmp" / name / "memory/MEMORY.md", f"- A fact from {name}.\n")


def moved_findings(world):
    return [one for one in world.json("diagnose")["findings"] if one["code"] == "workspace.moved"]
