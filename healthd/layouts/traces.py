from dataclasses import dataclass


@dataclass(frozen=True)
class Traces:
    pass
