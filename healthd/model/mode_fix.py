"""What the checks of permissions hand to their remedy."""

import os
from pathlib import Path
from typing import NamedTuple


class ModeFix(NamedTuple):
    """A mode or owner that would end a finding, and that this process may set."""

    path: Path
    status: os.stat_result
    mode: int
    owner: tuple[int, int] | None = None
