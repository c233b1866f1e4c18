import json

import click

from healthd.app.schemas import report_schema, settings_schema
from healthd.cli.options import wants_json
from healthd.cli.output import emit_json

_SCHEMAS = {"settings": settings_schema, "report": report_schema}


@click.command("schema")
@click.argument("name", type=click.Choice(list(_SCHEMAS)))
def command(name: str) -> None:
    """Print the JSON Schema of the settings or the report.

    \b
    Examples:
      healthd schema settings > healthd.schema.json
      healthd schema report
    """
    if wants_json():
        emit_json(_SCHEMAS[name]())
    else:
        click.echo(json.dumps(_SCHEMAS[name](), indent=2))
