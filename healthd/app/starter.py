"""Propose a first `healthd.toml` for a project whose agent healthd does not know."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from fallbacks.files import is_passing
from healthd.app.session import Session
from healthd.model import MISSING, Change, Proposal, Role
from healthd.model.report import Action
from healthd.probes.files import is_credentials, or_none
from healthd.recovery.actions import action_of, diff_of
from healthd.recovery.writing import write
from healthd.settings import FILE_NAME
from healthd.system import places
from healthd.workspace.scope import Scope

_NAME = "init"
_DEPTH, _MOST_FOLDERS, _MOST_ENTRIES = 3, 200, 50
_DATA = r"\.(?:ya?ml|json[c5l]?|toml|ini|cfg)"
_EXAMPLE = r"[._-](?:example|sample|template|default|dist)s?"
_CONFIG = re.compile(rf"(?i)(?:(?:agent|app|bot)[._-]?)?(?:config|conf|configuration|settings|agents?|app|bot){_DATA}")
_STATE = re.compile(rf"(?i)(?:\w+[._-])?(?:sessions?|state|memory|memories|history|checkpoint|conversations?){_DATA}")
_PROMPT = re.compile(r"(?i)(?:persona|system[._-]?prompt|prompt|instructions)\.(?:md|txt)")
_FOLDERS = {
    **dict.fromkeys(("personas", "persona", "prompts", "agents", "roles", "characters"), Role.PERSONA),
    **dict.fromkeys(("state", "sessions", "memory", "memories", "conversations"), Role.STATE),
    **dict.fromkeys(("config", "configs", "conf"), Role.CONFIG),
    "tasks": Role.TASK,
    "templates": Role.TEMPLATE,
    "checklists": Role.CHECKLIST,
}
# An agent may delete a session, or a task that it has done.
_COME_AND_GO = (Role.STATE, Role.TASK)
_CODE = re.compile(r"(?i).*\.(py|[cm]?[jt]sx?|go|rs|rb|java|kt|cs|php)")
_NOT_THE_AGENT = re.compile(
    r"(?i)\..*|__\w+__|node_modules|site-packages|vendor|build|dist|target|docs?|tests?|examples?|fixtures"
)
_HEADER = """\
# The files that healthd guards here. A file that is named is restored if it is deleted, and so is each file in a
# folder with `required = true`. `template` stands in if no copy is left, and what fails `schema` is no good copy.
"""
Entry = dict[str, str | bool]


def propose(session: Session) -> Proposal | None:
    """None where there are settings or a known agent already, or nothing looks like an agent's file."""
    import tomlkit

    scope = session.workspace.scope
    path, known = scope.root / FILE_NAME, scope.inventory.resources.values()
    # Instructions for a coding agent, alone, show only how the project is worked on.
    has_an_agent = any(one.path.parent != scope.root or one.path.suffix != ".md" for one in known)
    if os.path.lexists(path) or has_an_agent or str(scope.root) == places.user_home():
        return None
    entries = list(_entries(scope))[:_MOST_ENTRIES]
    signs = {entry["role"] for entry in entries} & {Role.CONFIG, Role.PERSONA, Role.STATE}
    if len(signs) < (2 if known else 1):
        return None
    text = f"{_HEADER}\n{tomlkit.dumps({'files': entries})}"
    summary = f"Write a starter {FILE_NAME}, which lists {', '.join(str(one['path']) for one in entries)}."
    return Proposal(_NAME, summary, change=Change.write(path, MISSING, text.encode()))


def text_of(proposal: Proposal) -> str:
    return proposal.changes[0].after.data.decode()


def declined(proposal: Proposal) -> Action:
    [change] = proposal.changes
    return Action(
        remedy=_NAME,
        outcome="needs_consent",
        path=str(change.path),
        summary=proposal.summary,
        reason="it adds a file to the project; `healthd init --yes` agrees",
        diff=diff_of(change),
    )


def adopt(session: Session, proposal: Proposal) -> Action:
    action = action_of(write(session.workspace.scope, proposal))
    session.workspace.load_settings()
    return action


def _entries(scope: Scope) -> Iterator[Entry]:
    waiting = [scope.root]
    for folder in waiting:
        files, folders = _listing(folder)
        here = folder.relative_to(scope.root)
        role = _FOLDERS.get(folder.name.lower()) if here.parts else None
        inner = [name for one in folders[:_MOST_ENTRIES] for name in _listing(folder / one)[0]] if role else []
        is_of_data = bool(files or inner) and not any(map(_CODE.fullmatch, files + inner))
        if role and role is not Role.CONFIG and (is_of_data or (role is Role.STATE and not files and not folders)):
            yield {"path": f"{here}/", "role": role.value, **({} if role in _COME_AND_GO else {"required": True})}
            continue
        # Another project, or an environment of Python's.
        if here.parts and any(os.path.lexists(folder / one) for one in (".git", FILE_NAME, "pyvenv.cfg")):
            continue
        yield from _of_files(here, files, all_are_configs=role is Role.CONFIG)
        if len(here.parts) < _DEPTH:
            waiting += [folder / name for name in folders][: _MOST_FOLDERS - len(waiting)]


def _listing(folder: Path) -> tuple[list[str], list[str]]:
    """Links are left out, since they may lead anywhere. So are names that TOML cannot spell."""
    found = [one for one in or_none(lambda path: list(os.scandir(path)), folder) or () if one.name.isprintable()]
    files = (one.name for one in found if one.is_file(follow_symlinks=False) and "\\" not in one.name)
    folders = (one.name for one in found if one.is_dir(follow_symlinks=False) and "\\" not in one.name)
    return (
        sorted(name for name in files if not (name.startswith(".") or is_passing(name) or is_credentials(name))),
        sorted(name for name in folders if not _NOT_THE_AGENT.fullmatch(name)),
    )


def _of_files(folder: Path, names: list[str], *, all_are_configs: bool) -> Iterator[Entry]:
    templates = {real: name for name in names if (real := re.sub(rf"(?i){_EXAMPLE}(?=\.|$)", "", name)) != name}
    schemas = {
        name.lower().removesuffix(".schema.json"): name for name in names if name.lower().endswith(".schema.json")
    }
    for name in sorted({*names, *templates} - {*templates.values()}):
        is_config = _CONFIG.fullmatch(name) or (all_are_configs and re.fullmatch(rf"(?i)[^.]+{_DATA}", name))
        role = Role.STATE if _STATE.fullmatch(name) and not all_are_configs else Role.CONFIG if is_config else None
        if role := role or (Role.PERSONA if _PROMPT.fullmatch(name) else None):
            entry: Entry = {"path": str(folder / name), "role": role.value}
            if name in templates:
                entry["template"] = str(folder / templates[name])
            if schema := schemas.get(Path(name).stem.lower()) or schemas.get(name.lower()):
                entry["schema"] = str(folder / schema)
            yield entry
