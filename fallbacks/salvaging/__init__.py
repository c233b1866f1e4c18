"""Recover what a damaged document still holds, and invent nothing.

Start at `vetting`. It tries `fallbacks.slips`, then `engine`, and has `fallbacks.checker` confirm what comes of either.
`engine` runs these steps, none of which is imported until there is something to salvage:

1. `source` decodes the bytes, and finds the holes that NULs or garbage have made.
2. The reader of the format (`*_documents`, `json_lines` or `prose`) builds a `tree` that keeps every intact character,
   with gaps where the damage is. `placement` decides where the text after a gap belongs.
3. `history` fills the gaps from the last good copy's tree, and `overlay` tries its bytes.
"""

from collections.abc import Collection
from dataclasses import dataclass

from fallbacks.formats import Format, as_bytes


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


def salvage(
    data: bytes | str,
    format: Format | str,
    last_good: bytes | str | None = None,
    *,
    never_restore: Collection[str] = (),
) -> Salvage:
    """All that is intact in `data`, with what the damage destroyed taken from `last_good`.

    The top-level keys in `never_restore` are never taken from `last_good`, and neither are OAuth tokens.
    Raises LimitError past the limits on size, depth and alias expansion.
    """
    from fallbacks.salvaging.vetting import vetted

    earlier = None if last_good is None else as_bytes(last_good)
    return vetted(as_bytes(data), Format(format), earlier, never_restore, is_cut=False).result


def merge_cut(
    data: bytes | str, format: Format | str, last_good: bytes | str, *, never_restore: Collection[str] = ()
) -> Salvage:
    """As `salvage`, for a file that is taken to be cut short although it may still parse.

    What is intact wins. A value that the cut may have touched, and all after it, come from `last_good`.
    """
    from fallbacks.salvaging.vetting import vetted

    return vetted(as_bytes(data), Format(format), as_bytes(last_good), never_restore, is_cut=True).result
