import json

import click

from healthd.cli.common import show
from healthd.model.report import Report
from healthd.settings.tables import SettingsFile

_DIALECT = "https://json-schema.org/draft/2020-12/schema"


@click.command("schema")
@click.argument("name", type=click.Choice(["settings", "report"]))
def command(name: str) -> None:
    """Print the JSON Schema of the settings or the report.

    \b
    Examples:
      healthd schema settings > healthd.schema.json
      healthd schema report
    """
    if name == "settings":
        schema = {"$schema": _DIALECT, **SettingsFile.model_json_schema(), "title": "healthd.toml"}
    else:
        schema = {"$schema": _DIALECT, **Report.model_json_schema(mode="serialization"), "title": "healthd report"}
    show(schema, json.dumps(schema, indent=2))
