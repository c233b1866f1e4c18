"""What the crashing children would otherwise each import."""

import importlib

from healthd.agents import all_layouts
from healthd.app.report_handlers import all_listeners
from healthd.checks import all_checks
from healthd.remedies import all_remedies
from healthd.settings import Settings

for name in ("recover", "undo", "memory"):
    importlib.import_module(f"healthd.cli.commands.{name}")
importlib.import_module("tests.chaos.crashing")
for load in (all_checks, all_layouts, all_listeners, all_remedies):
    load()
Settings.model_validate({"files": [{"path": "a"}]})
