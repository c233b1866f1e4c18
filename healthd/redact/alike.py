"""Hide in each version of a file what any of them shows to be a secret.

Damage can take away the place by which a secret is known, but the other side of a diff still has it.
"""

from collections.abc import Iterator, Sequence

from healthd.redact.spans import Span, compiled, hidden, joined

_SHORTEST, _HEAD = 4, 24
_READ_WHOLE, _AROUND = 2**16, 2**11
_WORD = r"[A-Za-z\d]++"
_PIECE = r"""[^\s,"'\[\]{}]{8,}+"""
_PLAIN = r"(?:[A-Z]?[a-z]++|[A-Z]++(?![a-z])|[/\\._: -])*+|\d{1,5}"


def hidden_alike(versions: Sequence[tuple[str, list[Span]]]) -> list[str]:
    known = KnownSecrets()
    for text, spans in versions:
        known.learn(text, joined(text, spans))
    # A line that several versions share is masked in one way, so that it does not show as a change.
    in_line: dict[str, set[Span]] = {}
    for text, spans in versions:
        pending, start = joined(text, [*spans, *known.found_in(text)])[::-1], 0
        for line in text.split("\n"):
            while pending and pending[-1][0] < start + len(line):
                first, last = pending.pop()
                in_line.setdefault(line.removesuffix("\r"), set()).add((first - start, last - start))
            start += len(line) + 1
    return [
        "\n".join(hidden(line, in_line.get(line.removesuffix("\r"), ())) for line in text.split("\n"))
        for text, _ in versions
    ]


def parts_quoted(remarks: Sequence[str], content: str) -> list[str]:
    """A repair should not wait while a large file is read, so only the text around each quoted word is."""
    if len(content) <= _READ_WHOLE:
        return [content] if remarks else []
    words = dict.fromkeys(word for text in remarks for word in compiled(r"[\w-]{6,}+").findall(text))
    places = (content.rfind(word) for word in list(words)[: _READ_WHOLE // _AROUND])
    return [content[max(0, at - _AROUND) : at + _AROUND // 4] for at in places if at >= 0]


class KnownSecrets:
    """Secrets by their first characters, so that a search costs the same however many there are."""

    def __init__(self) -> None:
        self._by_head: dict[str, str] = {}
        self._lengths: dict[str, set[int]] = {}

    def learn(self, text: str, spans: list[Span]) -> None:
        shown = set(compiled(_WORD).findall(hidden(text, spans)))
        wholes = [text[start:end] for start, end in spans]
        # After NULs one span may run over several values.
        runs = (text[start:end] for start, end in spans if "\0" in text[max(0, start - 2) : start])
        for secret in {*wholes, *(piece for run in runs for piece in compiled(_PIECE).findall(run))}:
            # A variable's value may be an ordinary word, which the same text shows elsewhere.
            is_common = compiled(_PLAIN).fullmatch(secret) and shown.issuperset(compiled(_WORD).findall(secret))
            if len(secret) >= _SHORTEST and not is_common:
                head = secret[:_HEAD]
                self._by_head[head] = max(secret, self._by_head.get(head, ""), key=lambda one: (len(one), one))
                self._lengths.setdefault(head[:_SHORTEST], set()).add(len(head))

    def found_in(self, text: str) -> Iterator[Span]:
        done = 0
        for start in range(len(text)) if self._lengths else ():
            lengths = self._lengths.get(text[start : start + _SHORTEST])
            if lengths and start >= done and (end := self._end_of_secret(text, start, lengths)):
                done = end
                yield start, end

    def _end_of_secret(self, text: str, start: int, lengths: set[int]) -> int:
        for length in sorted(lengths, reverse=True):
            if secret := self._by_head.get(text[start : start + length]):
                end = start
                while end - start < len(secret) and text.startswith(secret[end - start], end):
                    end += 1
                is_inside_word = text[start - 1 : start].isalpha() or text[end : end + 1].isalpha()
                is_other = end - start < len(secret) and text[end : end + 1] not in ("", "\0")
                if not ((is_inside_word or is_other) and compiled(_PLAIN).fullmatch(text, start, end)):
                    return end
        return 0
