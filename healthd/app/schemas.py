"""JSON Schemas of what healthd reads and prints."""

from typing import Any

from healthd.model.report import Report
from healthd.settings.tables import SettingsFile

_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}


def settings_schema() -> dict[str, Any]:
    return {**_DIALECT, **SettingsFile.model_json_schema(), "title": "healthd.toml"}


def report_schema() -> dict[str, Any]:
    return {**_DIALECT, **Report.model_json_schema(mode="serialization"), "title": "healthd report"}
