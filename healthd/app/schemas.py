"""JSON Schemas of what healthd reads and prints."""

from typing import Any

from healthd.model.report import Report
from healthd.model.table import adapter
from healthd.settings.model import whole_file

_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}


def settings_schema() -> dict[str, Any]:
    return {**_DIALECT, **adapter(whole_file()).json_schema(), "title": "healthd.toml"}


def report_schema() -> dict[str, Any]:
    return {**_DIALECT, **adapter(Report).json_schema(mode="serialization"), "title": "healthd report"}
