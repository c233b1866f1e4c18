"""What BMAD's own 4.x releases got wrong. No user is warned of it, whether or not they have edited the file."""

import re

from healthd.layouts.declarations import Correction

WITHOUT_DOT = r"(?<![\w./-])bmad-core/"
# The last releases still have it in this aside, below a step that names the file rightly.
MISLEADING = rf"(?<!Exception: Read )(?<!Exception: Read `){WITHOUT_DOT}"
FIRST_STEP = "Load and read `bmad-core/core-config.yaml`"
"""Where each agent of 4.44.0 and some releases before it looks for the config."""
PREFIX = Correction(WITHOUT_DOT.encode(), b".bmad-core/", "bmad-core/ stands for the folder .bmad-core/")

TEMPLATE = "templates/fullstack-architecture-tmpl.yaml"
PYRAMID = Correction(
    rb"(template: \|)(?=\r?\n {18}E2E Tests\r?\n {17}/)",
    rb"\g<1>2",
    "the indentation of a drawing keeps the YAML from parsing",
)
NEVER_SHIPPED = frozenset({"templates/agent-tmpl", "utils/agent-switcher.ide", "tasks/course-correct"})
"""Dependencies that agents of early releases name."""


def may_have_wrong_first_step(version: str) -> bool:
    return not version or [*map(int, re.findall(r"\d+", version)[:3])] <= [4, 44, 0]
