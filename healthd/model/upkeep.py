"""What the checks of disks, permissions, locks and transcripts hand to their remedies."""

import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class ModeFix:
    """A mode or owner that would end a finding, and that this process may set."""

    path: Path
    status: os.stat_result
    mode: int
    owner: tuple[int, int] | None = None
