"""What shows each version of BMAD. Its layout is loaded only for a workspace that has some of that."""

import importlib
from types import ModuleType

from healthd.layouts import Layout
from healthd.layouts.survey import Survey

MAJORS = (3, 4, 6)
V3_FOLDER, V4_FOLDER, V6_FOLDER = "bmad-agent", ".bmad-core", "_bmad"
V3_STATE_FILES = (".ai/orchestrator-state.md", ".bmad/state/orchestrator-state.md")
V3_MEMORY = ".ai/memory-fallback.json"
_PACKS = ("2d-phaser-game-dev", "2d-unity-game-dev", "creative-writing", "godot-game-dev", "infrastructure-devops")
V4_FOLDERS = (V4_FOLDER, *(f".bmad-{pack}" for pack in _PACKS))
V6_OUTPUT = "_bmad-output"


def module_of(major: int) -> ModuleType:
    """It has a function `declare`, and a `STARTER`."""
    return importlib.import_module(f"{__package__}._v{major}")


def _layout(major: int, markers: tuple[str, ...], *others: str) -> Layout:
    def declare(survey: Survey) -> None:
        if any(survey.has(survey.root / name) for name in (*markers, *others)):
            module_of(major).declare(survey)

    return Layout(f"bmad-v{major}", declare, markers=markers, precedence=20)


V3 = _layout(3, (V3_FOLDER, *V3_STATE_FILES), V3_MEMORY)
V4 = _layout(4, V4_FOLDERS)
V6 = _layout(6, (V6_FOLDER,), V6_OUTPUT)
