"""The secret parts of a URL."""

from collections.abc import Iterator

from healthd.redact.spans import VARIABLE, Span, compiled, value

SCHEME = r"(?:[A-Za-z][\w+]{0,20}+:++|https?)//"
IN_TEXT = rf"""(?<![\w+]){SCHEME}[^\s"'\\<>)]++"""
# A password may hold any character. Where a colon comes before the first slash and no port follows, it began there.
_USER = r"[^/?#]*|[^/?#:\[]*+:(?!\d{1,5}(?:[/?#]|$)).*"
_PARTS = rf"(?s){SCHEME}(?:(?P<user>{_USER})@)?(?P<host>[^/?#]*+)(?P<path>[^?#]*+)(?P<query>.*)"
_NO_PORT = r"[^:\[$]*+:(?!\d{1,5}\W*+$|[$*{<])(.++)"
_PLAIN_STEP = rf"[a-z]{{1,10}}|v?\d{{1,5}}|\*+|{VARIABLE}|\[masked\]?"
_PARAMETER = r"[?&#](?:[\w.-]{1,40}+=(?!=|$))?([^&#]*+)"


def is_url(text: str) -> bool:
    return compiled(SCHEME).match(text) is not None


def secrets(text: str, start: int, end: int, *, with_path: bool = True) -> Iterator[Span]:
    """Its user, the values in its query, and each step of its path that is no plain word."""
    parts = compiled(_PARTS).fullmatch(text, start, end)
    if parts is None:
        return
    if parts["user"]:
        yield from value(text, *parts.span("user"))
    # What is no port is the start of a password whose end was cut off.
    if password := compiled(_NO_PORT).fullmatch(text, *parts.span("host")):
        yield from value(text, *password.span(1))
    for step in compiled("[^/]++").finditer(text, *parts.span("path")) if with_path else ():
        if not compiled(_PLAIN_STEP).fullmatch(step[0]):
            yield step.span()
    for parameter in compiled(_PARAMETER).finditer(text, *parts.span("query")):
        yield from value(text, *parameter.span(1))
