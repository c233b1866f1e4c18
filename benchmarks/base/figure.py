"""One measured result."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    name: str
    ours: float
    unit: str
    peer: float | None = None
    peer_name: str = ""
    at_most: float | None = None
    """A target: for the ratio to the peer if there is one, or else for `ours`."""
    at_least: float | None = None

    @property
    def judged(self) -> float:
        return self.ours if self.peer is None else self.ours / self.peer

    @property
    def is_met(self) -> bool:
        too_high = self.at_most is not None and self.judged > self.at_most
        return not too_high and not (self.at_least is not None and self.judged < self.at_least)

    def row(self) -> str:
        peer = "" if self.peer is None else f"{_number(self.peer)} {self.unit} ({self.peer_name})"
        ratio = "" if self.peer is None else f"{self.judged:.3g}"
        bounds = [
            f"{sign} {_number(bound)}"
            for sign, bound in (("≤", self.at_most), ("≥", self.at_least))
            if bound is not None
        ]
        target = " ".join(bounds) + ("" if self.is_met else " **missed**")
        return f"| {self.name} | {_number(self.ours)} {self.unit} | {peer} | {ratio} | {target} |"


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


HEADER = "| Figure | healthd | Peer | Ratio | Target |\n|---|---|---|---|---|"
