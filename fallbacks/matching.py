"""Tell another spelling of a name, or another name for a team role, from a different name.

A similarity ratio cannot: `pm` and `po` score higher than `dev` and `dev.ide`.
"""

import itertools
import re
import unicodedata
from collections.abc import Callable, Iterable

_EXTENSION = re.compile(r"\.(md|markdown|txt|ya?ml|json|toml|xml|html)$")
_QUALIFIER = re.compile(r"[._-](ide|web|agent|persona)$")
_SHORTEST_WORD_WITH_A_TYPO = 5
_MOST_SUGGESTED = 5
_ROLE_NAMES = {
    "analyst": ("analyst", "business analyst", "ba"),
    "pm": ("pm", "product manager"),
    "po": ("po", "product owner"),
    "architect": ("architect", "system architect", "software architect", "solution architect"),
    "design-architect": ("design architect", "ux", "ux expert", "ux designer", "designer"),
    "dev": ("dev", "developer", "full stack dev", "frontend dev", "software engineer", "full stack developer"),
    "sm": ("sm", "scrum master"),
    "qa": ("qa", "tester", "quality enforcer", "test architect", "qa engineer", "quality assurance"),
    "troubleshooter": ("troubleshooter", "debugger", "troubleshooting"),
}
_ROLE_BY_SPELLING = {name.replace(" ", ""): role for role, names in _ROLE_NAMES.items() for name in names}
# What turns an activity into the one who does it, or into its field. A `y` or an `e` that was dropped is put back.
_ENDINGS = {
    **dict.fromkeys(("er", "or", "ing", "ion", "ation", "ure", "ment", "ant", "ance", "ent"), ("", "e")),
    **dict.fromkeys(("ier", "ication"), ("y",)),
    **dict.fromkeys(("izer", "iser", "ize", "ise", "ist"), ("", "e", "y")),
    **dict.fromkeys(("yst", "ysis", "ytics", "yzer", "yser"), ("yze",)),
    "ique": ("ic",),
}
_SHORTEST_STEM = 4
# An author has nothing to do with auth, nor a customer with what is custom.
_FALSE_STEMS = {
    "auth",
    "custom",
    "engine",
    "ment",
    "past",
    "port",
    "mast",
    "count",
    "organ",
    "product",
    "special",
    "general",
}
_DECORATION = {"bmad", "agent", "persona", "ide", "web"}


def words(name: str) -> list[str]:
    """The words of a name, without case, accents or extension."""
    letters = unicodedata.normalize("NFKD", name.strip().casefold())
    plain = "".join(letter for letter in letters if not "\u0300" <= letter <= "\u036f")
    return [word for word in re.split(r"[\s._:()/-]+", _EXTENSION.sub("", plain)) if word]


def spelling(name: str) -> str:
    """Equal for names that differ only in case, accents, separators or extension."""
    return "".join(words(name))


def spelling_variant(wanted: str, names: Iterable[str]) -> str | None:
    """The one name that is `wanted` spelled another way, or None if there is none or a tie."""
    return _single_best(wanted, names, _distance)


def near_name(wanted: str, names: Iterable[str]) -> str | None:
    """As `spelling_variant`, but another form of a word will do too: `research` for `researcher`.

    It is for a name that someone asks by. A lost `architect.md` must not be replaced by an `architecture.md`.
    """
    return _single_best(wanted, names, _distance_of_forms)


def suggestions(wanted: str, names: Iterable[str]) -> list[str]:
    """Near names for a person to choose from, nearest first."""
    from rapidfuzz import fuzz

    scored = sorted((-fuzz.WRatio(spelling(wanted), spelling(name)), name) for name in set(names))
    return [name for score, name in scored[:_MOST_SUGGESTED] if -score >= 50]


def role_of(*names: str) -> str | None:
    """The role that the first telling name stands for."""
    for name in names:
        if role := _ROLE_BY_SPELLING.get("".join(word for word in words(name) if word not in _DECORATION)):
            return role
    return None


def _single_best(wanted: str, names: Iterable[str], distance: Callable[[str, str], int | None]) -> str | None:
    ranked = sorted((rank, name) for name in set(names) if (rank := distance(wanted, name)) is not None)
    if not ranked or (len(ranked) > 1 and ranked[0][0] == ranked[1][0]):
        return None
    return ranked[0][1]


def _distance(wanted: str, name: str) -> int | None:
    if spelling(wanted) == spelling(name):
        return 0
    left, right = "-".join(words(wanted)), "-".join(words(name))
    if _QUALIFIER.sub("", left) == right or _QUALIFIER.sub("", right) == left:
        return 1
    return 2 if _one_typo_apart(words(wanted), words(name)) else None


def _distance_of_forms(wanted: str, name: str) -> int | None:
    if (distance := _distance(wanted, name)) is not None:
        return distance
    left, right = ([word for word in words(one) if word not in _DECORATION] for one in (wanted, name))
    pair = _only_difference(left, right)
    return 3 if pair and _stems(pair[0]) & _stems(pair[1]) else None


def _stems(word: str) -> set[str]:
    forms = {word, word.removesuffix("s"), re.sub("ies$", "y", word)}
    stems = set(forms)
    for form, (ending, tails) in itertools.product(forms, _ENDINGS.items()):
        if form.endswith(ending) and (stem := form.removesuffix(ending)) not in _FALSE_STEMS:
            # A planner plans.
            stems |= {*(stem + tail for tail in tails), re.sub(r"(.)\1$", r"\1", stem)}
    return {stem for stem in stems if len(stem) >= _SHORTEST_STEM}


def _only_difference(left: list[str], right: list[str]) -> tuple[str, str] | None:
    differing = [(one, other) for one, other in zip(left, right, strict=False) if one != other]
    return differing[0] if len(left) == len(right) and len(differing) == 1 else None


def _one_typo_apart(left: list[str], right: list[str]) -> bool:
    from rapidfuzz.distance import OSA

    if (pair := _only_difference(left, right)) is None:
        return False
    one, other = pair
    # Digits number different things. A first letter makes another word, and so does "ee": jester, trainee.
    return (
        max(len(one), len(other)) >= _SHORTEST_WORD_WITH_A_TYPO
        and (one + other).isalpha()
        and one[0] == other[0]
        and {one[-2:], other[-2:]} != {"er", "ee"}
        and OSA.distance(one, other) == 1
    )
