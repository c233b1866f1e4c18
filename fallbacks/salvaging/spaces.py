"""Characters that look like a space, or like nothing, and are none to a parser. Text from web pages has them."""

import re

from fallbacks.salvaging.source import SourceText

SPACES = "\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000"
INVISIBLE = "\u200b\u2060\ufeff"
LOOK_ALIKES = SPACES + INVISIBLE
MEND = "replaced a character that only looks like a space"
_PLAIN = str.maketrans(SPACES, " " * len(SPACES), INVISIBLE)


def has_look_alikes(text: str) -> bool:
    return not text.isascii() and any(letter in text for letter in LOOK_ALIKES)


def with_plain_spaces(text: str) -> str:
    return text.translate(_PLAIN)


def mend_spaces(source: SourceText, pattern: re.Pattern[str]) -> SourceText:
    """`pattern` matches strings and comments, which stay, and in its group the look-alikes outside them."""

    def mend(found: re.Match[str]) -> str:
        if found[1] is None:
            return found[0]
        source.mend(MEND, found.start())
        return with_plain_spaces(found[1])

    return source.with_text(pattern.sub(mend, source.text))
