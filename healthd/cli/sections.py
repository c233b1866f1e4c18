"""The list of commands in `healthd --help`. It imports none of them, which would take longer than all the rest."""

import ast
from collections.abc import Iterator, Sequence
from importlib import resources

_SECTIONS = {
    "Everyday commands": "setup status diagnose recover diff history restore undo ui demo",
    "Choose what is guarded": "init forget accept trust pause resume",
    "When an agent will not start": "fallback salvage",
    "The daemon and its history": "run service backup insights",
    "Connect an agent": "integrate memory mcp hook",
    "For agents and scripts": "resolve consult triage attempt exec schema",
}


def sections(names: Sequence[str]) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """Each title, with its commands and what they do. A command that has no section comes last."""
    placed = {title: [one for one in wanted.split() if one in names] for title, wanted in _SECTIONS.items()}
    placed["Other commands"] = [one for one in names if all(one not in some for some in placed.values())]
    width = max(map(len, names))
    for title, some in placed.items():
        if some:
            yield title, [(name.ljust(width), _purpose(name)) for name in some]


def _purpose(name: str) -> str:
    """The first sentence of its help."""
    module = ast.parse(resources.files("healthd.cli.commands").joinpath(f"{name}.py").read_bytes())
    helps = (
        ast.get_docstring(one) for one in module.body if isinstance(one, ast.FunctionDef) and one.name == "command"
    )
    paragraph = " ".join((next(helps, "") or "").partition("\n\n")[0].split())
    return f"{paragraph.partition('. ')[0].removesuffix('.')}." if paragraph else ""
