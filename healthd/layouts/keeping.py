"""How a layout says what is kept of a whole folder. `trees` does the walking, once every layout has had its say."""

from collections.abc import Mapping
from typing import NamedTuple

from fallbacks.formats import Format
from healthd.model import Role, Traits


class Kind(NamedTuple):
    """What a file is guarded as."""

    role: Role
    format: Format
    traits: Traits


KEPT = Kind(Role.RESOURCE, Format.BINARY, Traits(shrinks=True))
TIDIED = Kind(Role.RESOURCE, Format.BINARY, Traits(shrinks=True, is_tidied=True))
_PROSE_SUFFIXES = (".md", ".txt")


class Keep:
    """A rule for a folder and all that is below it."""

    __slots__ = ("_names", "_patterns", "below", "files", "is_loose", "prose", "skills_of")

    def __init__(
        self,
        files: Kind = KEPT,
        inside: Mapping[str, "Keep | None"] | None = None,
        *,
        prose: Kind | None = None,
        is_loose: bool = False,
        skills_of: str = "",
    ) -> None:
        """`inside` has other rules for entries of this folder, or None for those that stay out.

        Its keys are names, parted by spaces, each with at most one `*`. A whole name comes before any pattern, and
        else the first that fits. A link to a folder is followed only if it has a rule there, or is a skill.
        A folder `is_loose` if programs may put anything in it, so that more is left out of it.
        """
        self.files, self.prose, self.is_loose, self.skills_of = files, prose or files, is_loose, skills_of
        rules = {name: rule for names, rule in (inside or {}).items() for name in names.split()}
        self._names = {name: rule for name, rule in rules.items() if "*" not in name}
        self._patterns = [(name.split("*"), rule) for name, rule in rules.items() if "*" in name]
        self.below: Keep = Keep(files, prose=prose, is_loose=is_loose, skills_of=skills_of) if rules else self
        """The rule for an entry that has none of its own."""

    def of(self, name: str) -> "Keep | None":
        if self.below is self:
            return self
        if name in self._names:
            return self._names[name]
        for (start, end), rule in self._patterns:
            if name.startswith(start) and name.endswith(end):
                return rule
        return self.below

    @property
    def takes_only_what_it_names(self) -> bool:
        return (["", ""], None) in self._patterns

    def kind_of(self, name: str) -> Kind:
        return self.prose if name.endswith(_PROSE_SUFFIXES) else self.files


def loose(inside: Mapping[str, Keep | None]) -> Keep:
    """For an agent's own folder. Nothing is known of its other entries, so their going proves nothing."""
    return Keep(TIDIED, inside, is_loose=True)


WHOLE = Keep()
SWEPT = Keep(TIDIED)
"""For what its agent deletes by itself."""
LOOSE = loose({})
