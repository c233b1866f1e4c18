"""Tell a wipe from an edit, and name what went."""

import functools
from dataclasses import dataclass

from fallbacks.formats import Format
from healthd.model.resource import Resource
from healthd.workspace import prose
from healthd.workspace.losses import Comparison, some

SMALLEST_WIPE = 512
_LEFT_AFTER_A_STEP = 0.9
_LINES_OF_A_REVERT = 3


@dataclass
class Shrinkage:
    resource: Resource
    earlier: bytes | None
    """None where only its size was recorded."""
    recorded_size: int
    present: bytes

    def as_wipe(self, *, is_open: bool = False, is_first_version: bool = False) -> str | None:
        """What to say of the file, if this is a wipe. While one `is_open`, new content does not end it."""
        comparison = self._comparison
        sections = comparison.lost_sections(even_if_refilled=is_open) if comparison else []
        went = "; ".join(sections[:4]) + (f"; and {len(sections) - 4} more sections" if sections[4:] else "")
        if self._has_gone_blank(is_first_version):
            return f"has gone back to a blank template, and lost {self._what_went()}"
        if self._size >= SMALLEST_WIPE and self._has_less_than(0.5):
            lost = went or self._what_went()
            return f"has shrunk from {self._size:,} bytes to {len(self.present):,}" + (lost and f", and lost {lost}")
        if sections:
            return f"has lost {went}"
        if is_open and self._share_missing() > 0.5:
            return f"was wiped, and is still without {self._what_went()}"
        if is_open and self._still_holds_template():
            return f"went back to a blank template, and is still without {self._what_went()}"
        return None

    def is_a_step(self) -> bool:
        """Whether so much went that a few more such changes would make a wipe."""
        if self._size < SMALLEST_WIPE / 2 or not self._has_less_than(_LEFT_AFTER_A_STEP):
            return False
        return self._comparison is not None or len(self._missing_lines) != 1

    @property
    def _size(self) -> int:
        return self.recorded_size if self.earlier is None else len(self.earlier)

    @functools.cached_property
    def _comparison(self) -> Comparison | None:
        return None if self.earlier is None else Comparison.of(self.resource, self.earlier, self.present)

    @functools.cached_property
    def _missing_lines(self) -> list[str]:
        is_text = self.earlier is not None and self.resource.format is not Format.BINARY
        return prose.missing_lines(self.earlier or b"", self.present) if is_text else []

    def _has_less_than(self, share: float) -> bool:
        if len(self.present) >= self._size * share:
            return False
        comparison = self._comparison
        if comparison is None:
            return True
        # In the other formats, what went may be the comments.
        is_only_tidied = self.resource.format is Format.JSON and comparison.share_left() >= share
        return not is_only_tidied and not comparison.is_one_entry_removed()

    def _share_missing(self) -> float:
        if self._comparison:
            return 0 if self._comparison.is_one_entry_removed() else self._comparison.share_missing()
        return prose.share_missing(self.earlier, self.present) if self.earlier and self._missing_lines else 0

    def _has_gone_blank(self, is_first_version: bool) -> bool:
        template = self.resource.traits.blank_template
        if template is None or self.earlier is None:
            return False
        # An agent that ships templates wrote the first version, whichever release it was.
        if is_first_version and template.phrases and len(self._missing_lines) >= _LINES_OF_A_REVERT:
            return True
        return prose.has_gone_blank(template, self.earlier, self.present)

    def _still_holds_template(self) -> bool:
        """Where the earlier version grew from the template, all that was added to it is what went."""
        template = self.resource.traits.blank_template
        if template is None or self.earlier is None:
            return False
        blank = set(prose.template_lines(template, self.present))
        added = [line for line in prose.lines_of(self.earlier) if line not in blank]
        return bool(blank) and len(self._missing_lines) * 2 > len(added)

    def _what_went(self) -> str:
        """Keys and headings only: values and lines may be secrets."""
        if self._comparison:
            return some(self._comparison.missing_names())
        count, titles = len(self._missing_lines), prose.headings(self._missing_lines)
        lines = f"{count:,} line{'s' * (count != 1)}" if count else ""
        is_markdown = self.resource.path.suffix.lower() in (".md", ".mdc")
        return f"{lines}, with the headings {some(titles)}" if titles and is_markdown else lines
