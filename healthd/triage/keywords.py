"""Judge whether an entry's keywords are about an error, whatever their case, punctuation and word forms."""

import functools
import re
import unicodedata
from collections.abc import Sequence

from healthd.triage.rules import data
from healthd.triage.subjects import subject_of

_LONGEST_PHRASE = 5
_MOST_KEYWORDS = 50
_COMMON, _ORDINARY, _NAMED, _TELLING = 0.5, 1.0, 1.5, 2.0
_HUMP = re.compile(r"(?<=[a-z\d])(?=[A-Z][a-z])|(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})")
_PART = re.compile(r"[^\W_]+")
_ENDINGS = ("ization", "isation", "ation", "ating", "ated", "ate", "ment", "ing", "ion", "ure", "ed")
# An error's code, or a name from source code.
_CODE = re.compile(r"[a-z]+[ -]?\d{3,}|[^\W_]+(?:_[^\W_]+)+")
_OF_ANY_ERROR = re.compile(r"(?:err|fail|fatal|except|warn|crash)\w*")
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u9fff\uac00-\ud7af]{2}")


class Wording:
    """The words and phrases of a text, each under one spelling."""

    def __init__(self, text: str) -> None:
        self._text = text
        lines = [_parts(line) for line in text.split("\n")]
        self._lines = [set(map(_stem, line)) for line in lines]
        self._phrases = {
            spelling
            for line in lines
            for start in range(len(line))
            for length in range(1, _LONGEST_PHRASE + 1)
            for spelling in _spellings(line[start : start + length])
        }
        self._faults = {fault for spelling, fault in _synonyms().items() if spelling in self._phrases}

    def has(self, keyword: str) -> bool:
        if not self._phrases.isdisjoint(_spellings(_parts(keyword))) or _fault(keyword) in self._faults:
            return True
        if _UNSPACED.search(keyword):
            return keyword in self._text
        # "refused the connection" has the keyword "connection refused", but "key" and "error" make no `KeyError`.
        words = _meaningful(keyword)
        return len(words) > 1 and not words <= _listed("common") and any(words <= line for line in self._lines)


class Keywords:
    def __init__(self, error: str, output: str) -> None:
        """`error` is the root error and its command. The rest of the output can only support a match."""
        self._texts = (error, f"{output[:3000]}\n{output[3000:][-3000:]}")
        self._name = subject.name.lower() if (subject := subject_of(error)) else ""

    @functools.cached_property
    def _wordings(self) -> tuple[Wording, ...]:
        return tuple(map(Wording, self._texts))

    def share(self, keywords: Sequence[str]) -> float:
        """How much of their weight the error has, up to 1; or 0, where that could be chance."""
        weights: dict[str, float] = {}
        found: dict[str, float] = {}
        in_the_root: dict[str, float] = {}
        for keyword in filter(_meaningful, keywords[:_MOST_KEYWORDS]):
            # Two spellings of one thing count once.
            key, (root, rest) = _fault(keyword) or _spellings(_parts(keyword))[0], self._wordings
            weight = weights[key] = max(_weight(keyword), _NAMED * (keyword.lower() == self._name))
            if root.has(keyword):
                found[key] = in_the_root[key] = weight
            elif rest.has(keyword):
                found[key] = min(weight, _ORDINARY)
        total, telling = sum(weights.values()), sum(weight for weight in found.values() if weight > _COMMON)
        support = min(sum(found.values()) - telling, _COMMON)
        is_complete = len(found) == len(weights) and (telling > 0 or len(in_the_root) > 1)
        about = [key for key in in_the_root if not _OF_ANY_ERROR.fullmatch(key)]
        are_most = len(about) > 1 and len(about) * 2 >= len(weights)
        is_enough = telling + support >= _TELLING or telling > total / 2 or are_most
        if is_complete or (is_enough and max(in_the_root.values(), default=0) > _COMMON):
            return sum(found.values()) / total
        return 0.0


def _weight(keyword: str) -> float:
    words = _meaningful(keyword)
    if _fault(keyword) or re.search(r"(?i)\w(?:error|exception)$", keyword):
        return _ORDINARY
    if words <= _listed("common") or keyword.isdigit():
        return _COMMON
    is_phrase = len(words) > 1 and re.search(r"\w[\s-]\w", keyword)
    return _TELLING if is_phrase or _CODE.fullmatch(keyword.lower()) else _ORDINARY


@functools.lru_cache(maxsize=4096)
def _parts(text: str) -> list[str]:
    plain = "".join(one for one in unicodedata.normalize("NFKD", text) if not unicodedata.combining(one))
    return _PART.findall(_HUMP.sub(" ", plain).casefold())


@functools.lru_cache(maxsize=4096)
def _stem(word: str) -> str:
    """Not a real root: only the same for `migrate`, `migrating` and `migrations`."""
    word = re.sub(r"(?<=..)ie[sd]$", "y", word)
    word = re.sub(r"(?<=..[^su])s$", "", word)
    ending = next((one for one in _ENDINGS if word.endswith(one) and len(word) - len(one) > 2), "")
    word = re.sub(r"(?<=...)(?:(?<=..)i[sz]e?|e)$", "", word.removesuffix(ending))
    return re.sub(r"(?<=..)([a-z])\1$", r"\1", word)


def _spellings(parts: list[str]) -> tuple[str, str]:
    """Joined, so that `time-out` is `timeout` and `Node.js` is `nodejs`."""
    return "".join(map(_stem, parts)), _stem("".join(parts))


@functools.lru_cache(maxsize=4096)
def _meaningful(keyword: str) -> set[str]:
    return set(map(_stem, _parts(keyword))) - _listed("fillers")


@functools.lru_cache(maxsize=4096)
def _fault(keyword: str) -> str:
    return next((_synonyms()[one] for one in _spellings(_parts(keyword)) if one in _synonyms()), "")


@functools.cache
def _listed(name: str) -> frozenset[str]:
    return frozenset(map(_stem, data("keywords")[name].split()))


@functools.cache
def _synonyms() -> dict[str, str]:
    groups = data("keywords")["synonyms"]
    return {one: group for group in groups for wording in group.split(",") for one in _spellings(_parts(wording))}
