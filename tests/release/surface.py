"""Every name that users' scripts may rely on. `python -m tests.release.surface` adds new ones to the snapshot."""

from pathlib import Path

import click

import fallbacks
from healthd import api
from healthd.checks import all_checks
from healthd.cli import healthd
from healthd.model.codes import all_codes
from healthd.model.report import Report
from healthd.remedies import remedy_names
from healthd.settings.tables import SettingsFile
from healthd.web.routes import ROUTES

SNAPSHOT = Path(__file__).with_name("surface.txt")


def commands(command=healthd, words=("healthd",)):
    yield " ".join(words), command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from commands(command.get_command(context, name), (*words, name))


def surface():
    names = {f"python fallbacks.{name}" for name in fallbacks.__all__}
    names |= {f"python healthd.api.{name}" for name in api.__all__}
    for words, command in commands():
        names |= {words, *(f"{words} {flag}" for one in command.params for flag in one.opts if flag.startswith("-"))}
    names |= {f"route {route.method} {route.path}" for route in ROUTES}
    names |= {f"code {code.name}" for code in all_codes()}
    names |= {f"remedy {name}" for name in remedy_names()}
    names |= {f"check {check.name}" for check in all_checks()}
    for kind, schema in (
        ("report", Report.model_json_schema(mode="serialization")),
        ("setting", SettingsFile.model_json_schema()),
    ):
        names |= {f"{kind} {field}" for field in _fields(schema, schema.get("$defs", {}))}
    return names


def _fields(schema, definitions, prefix=""):
    schema = definitions[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
    for name, inner in schema.get("properties", {}).items():
        yield prefix + name
        yield from _fields(inner, definitions, f"{prefix}{name}.")
    for inner in (schema.get("items"), schema.get("additionalProperties"), *schema.get("anyOf", ())):
        if isinstance(inner, dict):
            yield from _fields(inner, definitions, prefix)


def promised():
    return set(SNAPSHOT.read_text().splitlines())


if __name__ == "__main__":
    SNAPSHOT.write_text("".join(f"{name}\n" for name in sorted(surface() | promised())))
