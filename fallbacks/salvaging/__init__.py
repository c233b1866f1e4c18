"""Recover what a damaged document still holds, and invent nothing.

A tolerant reader turns the text into a tree that keeps every intact character, with gaps where the damage is
(`tree`). `placement` decides where the text after a gap belongs, `merge` fills gaps from history, and `engine` runs
the steps. `vetting` tries `fallbacks.slips` before them, and has `fallbacks.checker` confirm whatever comes of either.
None of them is imported until there is something to salvage.
"""

from collections.abc import Collection

from fallbacks.formats import Format
from fallbacks.salvaging.result import Salvage

__all__ = ["Salvage", "merge_cut", "salvage"]


def salvage(
    data: bytes, format: Format | str, last_good: bytes | None = None, *, never_restore: Collection[str] = ()
) -> Salvage:
    """All that is intact in `data`, with what the damage destroyed taken from `last_good`.

    The top-level keys in `never_restore` are never taken from `last_good`, and neither are OAuth tokens.
    Raises LimitError past the limits on size, depth and alias expansion.
    """
    from fallbacks.salvaging.vetting import vetted

    return vetted(data, Format(format), last_good, never_restore, is_cut=False).result


def merge_cut(data: bytes, format: Format | str, last_good: bytes, *, never_restore: Collection[str] = ()) -> Salvage:
    """As `salvage`, for a file that is taken to be cut short although it may still parse.

    What is intact wins. A value that the cut may have touched, and all after it, come from `last_good`.
    """
    from fallbacks.salvaging.vetting import vetted

    return vetted(data, Format(format), last_good, never_restore, is_cut=True).result
