from dataclasses import dataclass


@dataclass(frozen=True)
class LoadLimit:
    pass
