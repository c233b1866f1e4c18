"""What a salvage gives."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Salvage:
    """`text` always parses. `complete` means that nothing was lost, guessed or taken from elsewhere."""

    text: str
    complete: bool
    lost: tuple[str, ...] = ()
    """What the damage destroyed and no source could supply, or supply only in an older form."""
    mends: tuple[str, ...] = ()
    """The lossless corrections that were made."""
    from_history: tuple[str, ...] = ()
    """The parts that came from the last good copy. All else is the damaged document's own."""
    recovered: bool = True
    """Whether any of the damaged document's own content is in `text`."""
    ambiguous: bool = False
    """Whether something was left out because it has two readings. `lost` says where, and why."""

    @property
    def data(self) -> bytes:
        """`text` as a file. Prose in a legacy encoding gets its bytes back from their surrogate escapes."""
        return self.text.encode("utf-8", "surrogateescape")
