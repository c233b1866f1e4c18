"""What forked children would otherwise each import."""

import gc
import importlib

from healthd.agents import all_layouts
from healthd.checks import all_checks
from healthd.daemon.services import all_services
from healthd.remedies import all_remedies
from healthd.settings import Settings

for name in ("recover", "undo", "memory", "run"):
    importlib.import_module(f"healthd.cli.commands.{name}")
# Each child imports the main module of the tests' process again, which may be pytest's script.
for name in ("pytest", "psutil", "tenacity", "tests.support.driven", "tests.support.forking"):
    importlib.import_module(name)
for name in ("healthd.memory.proxy.start", "healthd.mcp_client.http_links", "jsonschema", "tests.support.memory.rig"):
    importlib.import_module(name)
for load in (all_checks, all_layouts, all_remedies, all_services):
    load()
Settings.model_validate({"files": [{"path": "a"}]})
gc.freeze()
