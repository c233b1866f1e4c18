"""What is the best content for a file that is damaged or gone?

The names in `__all__` are the public API. Every submodule is private.
"""

from fallbacks.chain import Candidate, Outcome, Source, Step, run_chain
from fallbacks.formats import Format, LimitError, ParseError, parse
from fallbacks.matching import spelling_variant
from fallbacks.salvaging import Salvage, merge_cut, salvage

__all__ = [
    "Candidate",
    "Format",
    "LimitError",
    "Outcome",
    "ParseError",
    "Salvage",
    "Source",
    "Step",
    "merge_cut",
    "parse",
    "run_chain",
    "salvage",
    "spelling_variant",
]
