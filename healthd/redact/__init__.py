"""Mask secrets in text that leaves the store.

A secret is known by its place, by its name or by its shape. Text may be prose, a command line, or a whole
document in any state of damage, so nothing here needs it to parse. The cost is linear in the text's length.

A secret with no telling shape is missed in prose and under an ordinary key. It is also missed in a table whose whole
header was deleted, unless that is in a server's entry or another version has the header.
"""

from collections.abc import Iterator, Sequence

from healthd.redact import patterns, urls
from healthd.redact.alike import KnownSecrets, hidden_alike, parts_quoted
from healthd.redact.commands import Command
from healthd.redact.spans import MASK, Span, compiled, hidden, joined

__all__ = ["MASK", "mask", "mask_about", "mask_alike", "mask_command", "mask_url", "printable"]

# Hooks mask on a tight budget, so the reader of documents loads only for text that needs it.
_PLACE_HINT = (
    r"""(?:env|environment|headers|secrets|credentials|tokens|keys|oauth|responses|args|argv|arguments|command"""
    r"""|ur[li]|endpoint)["']?\s{0,40}+[:=.\]{\[]|(?:bash|shell|shelltool|command)\("""
    r"""|\A\ufeff?\s*+(?:[{\["#]|//|---|[\w.-]++(?: = |:*+\s*\n|: \S++\s*\n))"""
)


def mask(text: str) -> str:
    return hidden(text, _secrets(text))


def mask_alike(before: str, after: str, name: str = "") -> tuple[str, str]:
    """Two versions of the file `name`. What either shows to be a secret is hidden in both, and no line moves."""
    from healthd.redact.documents import is_config

    as_config = is_config(before, name) or is_config(after, name)
    first, second = hidden_alike([(text, list(_secrets(text, as_config))) for text in (before, after)])
    return first, second


def mask_about(remarks: Sequence[str], content: str, name: str = "") -> tuple[str, ...]:
    """Remarks on the file `name`. One may quote a secret out of its place, which only `content` then shows."""
    from healthd.redact.documents import is_config

    known = KnownSecrets()
    for part in parts_quoted(remarks, content):
        known.learn(part, joined(part, _secrets(part, part is content and is_config(content, name))))
    return tuple(hidden(text, [*_secrets(text), *known.found_in(text)]) for text in remarks)


def mask_url(url: str) -> str:
    """A server's address. Beside its host, all but plain words in its path may be a secret, whatever its shape."""
    return hidden(url, urls.secrets(url, 0, len(url))) if urls.is_url(url) else mask(url)


def mask_command(words: Sequence[str]) -> str:
    """A server's command. An argument may be a secret unless it is a plain word, a flag, a package or a file."""
    command = Command()
    return mask(" ".join(hidden(word, command.argument(word, 0, len(word))) for word in words))


def printable(text: str, keep: str = "") -> str:
    """Text that a terminal or a log shows as it is: control characters and raw bytes become escapes."""
    if text.isprintable():
        return text
    return "".join(
        letter if letter.isprintable() or letter in keep else letter.encode("unicode_escape").decode()
        for letter in text
    )


def _secrets(text: str, as_config: bool = False) -> Iterator[Span]:
    text = compiled(r"\r(?!\n)").sub("\n", text)
    lowered = text.lower()
    yield from patterns.secrets(text, lowered)
    if as_config or compiled(_PLACE_HINT).search(lowered):
        from healthd.redact import documents

        yield from documents.secrets(text, as_config or documents.is_config(text))
