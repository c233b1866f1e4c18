"""What is the best content for a file that is damaged or gone?

The names in `__all__` are the public API. Every submodule is private.
"""

import importlib
from typing import TYPE_CHECKING

from fallbacks.chain import Candidate, Outcome, Source, Step, run_chain
from fallbacks.formats import Format, LimitError, ParseError, parse
from fallbacks.matching import spelling_variant
from fallbacks.salvaging import Salvage, merge_cut, salvage

__all__ = [
    "Candidate",
    "Format",
    "LimitError",
    "MemoryQueue",
    "Outcome",
    "ParseError",
    "Salvage",
    "Source",
    "State",
    "Step",
    "find_config",
    "find_persona",
    "load_state",
    "merge_cut",
    "parse",
    "run_chain",
    "salvage",
    "save_state",
    "spelling_variant",
]
# Hooks import this package too, and must start quickly.
_ON_FIRST_USE = {
    "find_config": "configs",
    "find_persona": "personas",
    "MemoryQueue": "memory_queue",
    **dict.fromkeys(("State", "load_state", "save_state"), "state"),
}

if TYPE_CHECKING:
    from fallbacks.configs import find_config
    from fallbacks.memory_queue import MemoryQueue
    from fallbacks.personas import find_persona
    from fallbacks.state import State, load_state, save_state
else:

    def __getattr__(name: str) -> object:
        if name not in _ON_FIRST_USE:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_ON_FIRST_USE[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
