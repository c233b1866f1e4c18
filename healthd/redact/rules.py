"""The secrets in permission rules, such as `Bash(git push:*)`."""

from collections.abc import Iterator

from healthd.redact import urls
from healthd.redact.commands import Command
from healthd.redact.spans import Span, compiled

_SHELL_RULE = r"(?<![\w-])(?:Bash|PowerShell|Shell|ShellTool|run_shell_command)\(++"
_RULE_END = r"""(?>(?:[^()"\n\\]++|\\.|\([^()\n]{0,500}+\)|"(?![,\]\s])|\(|\)(?=[^\s,"'`\].)]))*)"""


def in_text(text: str) -> Iterator[Span]:
    """In the rules that hold a command, wherever they stand."""
    done = 0
    for rule in compiled(_SHELL_RULE).finditer(text):
        if rule.start() >= done and (rest := compiled(_RULE_END).match(text, rule.end())):
            done = rest.end()
            yield from _in_pattern(text, *rest.span())


def in_rule(text: str, start: int, end: int) -> Iterator[Span]:
    """An item of a list of rules."""
    tool = compiled(r"(\w++)\(++").match(text, start, end)
    if tool and not compiled(_SHELL_RULE).match(text, start, end):
        for url in compiled(urls.IN_TEXT).finditer(text, start, end):
            yield from urls.secrets(text, *url.span())
    elif tool or " " in text[start:end]:
        yield from _in_pattern(text, tool.end() if tool else start, end - text.endswith(")", start, end))


def _in_pattern(text: str, start: int, end: int) -> Iterator[Span]:
    return Command().line(text, start, end - 2 * text.endswith(":*", start, end))
