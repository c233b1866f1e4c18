"""The reference pages, from the code. `python -m tests.release.reference` writes them."""

import copy
import dataclasses
import json

import click

from healthd.checks import all_checks
from healthd.model import Damage
from healthd.model.codes import all_codes
from healthd.model.codes.files import FILE_CODES
from healthd.model.resource import Role
from healthd.remedies import all_remedies, remedy_names
from healthd.settings.tables import SettingsFile, Table
from healthd.web.metrics import METRICS
from healthd.web.routes import ROUTES
from tests.release.surface import commands
from tests.support.world import REPOSITORY

FOLDER = REPOSITORY / "docs/reference"
_NOTICE = "<!-- Written by `python -m tests.release.reference`. Change the code, not this page. -->"


def pages():
    bodies = {"findings.md": _findings(), "commands.md": _commands(), "settings.md": _settings(), "http.md": _http()}
    return {FOLDER / name: "\n\n".join([_NOTICE, *parts]) + "\n" for name, parts in bodies.items()}


def _table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(str(cell).replace("|", "\\|") for cell in line) + " |" for line in lines)


def _remedies_for(name):
    return ", ".join(f"`{one}`" for remedy in all_remedies() if name in remedy.treats for one in remedy.names)


def _row(name, severity, code):
    by_hand = code.advice.replace("{path}", "PATH")
    return (
        f"`{name}`",
        severity,
        f"{code.meaning} {code.impact}".strip(),
        _remedies_for(name.removeprefix("ROLE.")),
        by_hand,
    )


def _findings():
    header = ["Code", "Severity", "Meaning", "Remedies", "By hand"]
    yield "# Finding codes and remedies"
    yield "## Damage to a file"
    yield (
        f"`ROLE` is one of {', '.join(f'`{role}`' for role in Role)}. Where the severity depends on the role, it is "
        "critical for a config, a persona or state, and a warning for the others."
    )
    rows = []
    for damage in Damage:
        code = FILE_CODES[Role.CONFIG, damage]
        is_fixed = code.severity == FILE_CODES[Role.TASK, damage].severity
        rows.append(
            _row(
                f"ROLE.{damage}",
                code.severity if is_fixed else "by role",
                code if is_fixed else dataclasses.replace(code, impact=""),
            )
        )
    yield _table(header, rows)
    yield "## Everything else"
    yield _table(
        header, [_row(code.name, code.severity, code) for code in all_codes() if code not in FILE_CODES.values()]
    )
    yield "## Remedies"
    yield "[The safety rules](../safety.md#consent) say which are automatic."
    yield _table(["Remedy", "What it does"], [(f"`{name}`", meaning) for name, meaning in remedy_names().items()])


def _commands():
    yield "# Commands"
    for words, command in commands():
        context = click.Context(command, info_name=words, terminal_width=110, help_option_names=["-h", "--help"])
        yield f"## {words}\n\n```text\n{_naming_no_agent(command).get_help(context)}\n```"


def _naming_no_agent(command):
    """A new agent is one file, so the page must not change with it."""
    shown = copy.copy(command)
    shown.params = [copy.copy(parameter) for parameter in command.params]
    for parameter in shown.params:
        if parameter.name == "agent":
            parameter.metavar = "AGENT"
    return shown


def _settings():
    yield "# Every setting"
    yield "[Settings](../guides/settings.md) says where they go, and describes `[[files]]` and `[remedies]`."
    yield "## [checks.NAME]"
    yield "Each takes `enabled`, `interval` and `timeout`. `NAME` is a check, or an area to set all of its checks."
    checks = sorted(all_checks(), key=lambda check: (check.area, check.name))
    rows = [
        (f"`{one.name}`", f"`{one.area}`", f"{one.interval:g} s", f"{one.timeout:g} s", one.meaning) for one in checks
    ]
    yield _table(["Check", "Area", "Interval", "Time limit", "What it makes sure of"], rows)
    for key, table in sorted((key, table) for key, table in SettingsFile() if isinstance(table, Table)):
        yield f"## [{key}]"
        notes = [" ".join((table.__doc__ or "").split()), "User's file only." * table.user_only]
        yield from filter(None, [" ".join(notes).strip()])
        rows = [
            (f"`{name}`", _default(getattr(table, name)), field.description or "")
            for name, field in type(table).model_fields.items()
        ]
        yield _table(["Key", "Default", "Meaning"], rows)


def _default(value):
    return "" if value is None else f"`{json.dumps(value)}`"


def _http():
    yield "# Routes and metrics"
    yield "[HTTP and metrics](../http.md) says how to connect."
    yield "## Routes"
    rows = [
        (f"`{one.method} {one.path}`", ", ".join(f"`{name}`" for name in one.takes.model_fields), one.summary)
        for one in ROUTES
    ]
    yield _table(["Route", "Arguments", "What it does"], rows)
    yield "## Metrics"
    yield _table(["Metric", "Meaning"], [(f"`{name}`", meaning) for name, meaning in METRICS.items()])


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
