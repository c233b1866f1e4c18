"""The checks `config`, `personas`, `resources` and `state`. They differ only in the files that `integrity` judges."""

from healthd.checks import Check
from healthd.model import Role

CONFIG = Check("config", "config", "Configs are there, parse, and are not wiped.", roles=(Role.CONFIG,))
PERSONAS = Check("personas", "personas", "Personas are there and whole.", roles=(Role.PERSONA,))
RESOURCES = Check(
    "resources",
    "resources",
    "Tasks, templates, checklists and an install's other files are there and whole.",
    roles=(Role.TASK, Role.TEMPLATE, Role.CHECKLIST, Role.RESOURCE),
)
STATE = Check("state", "state", "Session state parses, and is not wiped.", roles=(Role.STATE,))
