"""Declare what a config or an instructions file names: hook scripts and imported files."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from fallbacks.formats import Format
from healthd.documents import at, text_at
from healthd.layouts.commands import CommandReader
from healthd.layouts.declarations import Reference
from healthd.layouts.guarding import INSTRUCTIONS
from healthd.layouts.plugins import Plugin
from healthd.layouts.survey import Survey
from healthd.model import Role, Traits
from healthd.probes.files import is_within
from healthd.probes.globs import NEVER_ENTERED

_MOST_IMPORT_HOPS = 5
_MOST_REFERENCES = 500
_BUILT = NEVER_ENTERED | {"build", "dist", "out", "target", "venv"}
_SCRIPT_SUFFIXES = (".sh", ".bash", ".py", ".js", ".cjs", ".mjs", ".ts", ".rb", ".pl")
_PROSE_SUFFIXES = (".md", ".mdc", ".markdown", ".txt", ".rst")
PUNCTUATION = ".,;:!?)*"
_IMPORT_SUFFIXES = (*_PROSE_SUFFIXES, ".json", ".yaml", ".yml", ".toml")
_FENCE = re.compile(r"\s*(`{3,}|~{3,})")
_LIST_ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)])\s")
_LONE_TAG = re.compile(r" {0,3}</?[A-Za-z][\w-]*(?:\s[^<>]*)?>\s*")
_NOT_PROSE = re.compile(r"`[^`\n]*`|<!--.*?(?:-->|\Z)", re.DOTALL)
_OF_SHELL_SYNTAX = r"""\A(?!\s*(?:powershell|pwsh|cmd)\b)[^"'`(){}|&;<>\n]*+[\s\S]"""
"""Plain words always parse."""
_SCRIPT = Traits(starts_empty=True)
_IMPORTED = replace(INSTRUCTIONS, starts_empty=True)


def follow_hooks(
    survey: Survey, config: Path, format: Format, variables: Sequence[str] = (), users_run_in: Path | None = None
) -> None:
    """`variables` are those in which the agent gives a hook the project's folder.

    A project's hooks run in its root. The user's own run in any project, or else in `users_run_in`.
    """
    document = survey.document(config, format) if _is_followed(survey, config) else None
    hooks = [] if at(document, "disableAllHooks") is True else list(_commands(at(document, "hooks")))
    named = [("a hook", hook) for hook in hooks]
    named += [("the status line", one) for one in _commands(at(document, "statusLine"))]
    reader = CommandReader(config, users_run_in) if survey.is_at_home else CommandReader(config, survey.root, variables)
    for reference in _of_hooks(config, reader, named):
        _declare(survey, reference, config.parent)


def of_a_plugin(plugin: Plugin, project: Path | None) -> Iterator[Reference]:
    """What its hooks name. None of it is guarded."""
    for config, table in plugin.hooks:
        named = [(f"a hook of the {plugin.called}", hook) for hook in _commands(table)]
        yield from _of_hooks(config, CommandReader(config, project, known=plugin.variables), named)


def _of_hooks(config: Path, reader: CommandReader, named: Sequence[tuple[str, dict[str, Any]]]) -> Iterator[Reference]:
    for what, hook in named[:_MOST_REFERENCES]:
        found = reader.entry(hook, what) if "args" in hook else reader.shell(text_at(hook, "command"), what)
        command = "" if "args" in hook else text_at(hook, "command")
        if hook.get("shell", "bash") == "bash" and re.search(_OF_SHELL_SYNTAX, command):
            yield Reference(config, config, what, interpreter="sh", is_sure=False, inline=command)
        # In a hook, a bare name may be the shell's own, or on a PATH that only the agent has.
        yield from (one for one in found if one.target.is_absolute())


def follow_imports(
    survey: Survey, sources: Sequence[Path], imports_of: Callable[[Survey, Path], Iterator[Path]]
) -> None:
    """The files that Markdown pulls in with `@path`, and those that they pull in. Each agent has its own rules."""
    seen = set(sources)
    for first in sources:
        waiting = [first]
        for _ in range(_MOST_IMPORT_HOPS):
            followed = [source for source in waiting if _is_followed(survey, source)]
            found = [Reference(one, target, "an import") for one in followed for target in imports_of(survey, one)]
            waiting = []
            for reference in found[:_MOST_REFERENCES]:
                is_guarded = _declare(survey, reference, first.parent, _IMPORTED)
                if is_guarded and reference.target not in seen:
                    seen.add(reference.target)
                    waiting.append(reference.target)


def is_path(name: str) -> bool:
    """People also write @someone and @scope/package."""
    is_file = name.startswith(("./", "../", "~/")) or name.lower().endswith(_IMPORT_SUFFIXES)
    return is_file and not re.search(r"[*{}<>$@:]", name)


def without_code(text: str) -> str:
    """Markdown without its code, comments and blocks of HTML."""
    lines, fence = [], ""
    starts_block, in_list, is_skipped = True, False, False
    for line in text.split("\n"):
        if found := _FENCE.match(line):
            fence = found[1] if not fence else "" if found[1].startswith(fence) else fence
        elif not fence and line.strip():
            is_indented = line.startswith(("    ", "\t"))
            in_list = bool(_LIST_ITEM.match(line)) or (in_list and (line[0].isspace() or not starts_block))
            if starts_block:
                is_skipped = bool(_LONE_TAG.fullmatch(line))
            if is_indented and starts_block and not in_list:
                continue
            lines += [line] * (not is_skipped)
        starts_block = not line.strip() or line.startswith("#") or bool(found)
    return _NOT_PROSE.sub(" ", "\n".join(lines))


def _declare(survey: Survey, reference: Reference, agents_folder: Path, traits: Traits = _SCRIPT) -> bool:
    """A file that a person wrote becomes a required one. Whatever is built or installed is only looked for."""
    survey.declare(reference)
    if not reference.is_sure:
        return False
    target = reference.target
    # In the home, all outside the agent's own folder may be some workspace's.
    folder = agents_folder if survey.is_at_home else survey.root
    if not is_within(target, folder) or _BUILT.intersection(target.relative_to(folder).parts) or os.path.isdir(target):
        return False
    suffixes = _SCRIPT_SUFFIXES if traits is _SCRIPT else _PROSE_SUFFIXES
    is_written = target.suffix.lower() in suffixes
    if is_written:
        survey.guard(target, Role.RESOURCE, Format.TEXT, required=True, named_by=reference.source, traits=traits)
    return is_written


def _is_followed(survey: Survey, source: Path) -> bool:
    """A deleted file names nothing, and a cloned link must not make healthd read a file from elsewhere."""
    if not survey.follows_references or not survey.exists(source):
        return False
    return survey.is_at_home or is_within(os.path.realpath(source), survey.root)


def _commands(value: Any, depth: int = 5) -> Iterator[dict[str, Any]]:
    if text_at(value, "bash") or at(value, "timeoutSec"):
        # In this form, a command for one shell wins over the one for all, and may run in another folder.
        if value.get("cwd", ".") != ".":
            return
        value = {**value, "command": text_at(value, "bash") or text_at(value, "command")}
    if text_at(value, "command"):
        if value.get("type", "command") == "command" and value.get("enabled") is not False:
            yield value
    elif depth and isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _commands(inner, depth - 1)
