"""The secrets in a command, be it one line for a shell, a list of arguments or a permission rule.

Any word may be one. A word stays only if it is known to be a flag, a program, a subcommand, a file or a package.

Unless its flag is named like a secret, a secret is therefore missed if it looks like a path or a package, or has at
most four letters. In a subcommand's place, a lower-case word of up to ten letters stays, as do two joined by a hyphen.
"""

from collections.abc import Iterator

from healthd.redact import urls
from healthd.redact.patterns import NAME
from healthd.redact.spans import VARIABLE, Span, compiled, unquoted, value

# The line is read as it stands in its file, so a quote or a line end may be an escape.
_QUOTED = r"""\\"(?>(?:[^\\]|\\[^"])*)(?:\\")?|"[^"]*+"?|''[^'\s][^']*+'{0,2}|'[^']*+'?"""
_IN_LINE = (
    r"(?P<redirect>\d?>>?&\d|\d?>>?|<(?!<))|(?P<next>[;&|`]++|\$?\(|(?<!\\)\r?\n|\\n)|\\++(?=\s|$)|\)"
    rf"|(?P<word>(?:{_QUOTED}|[^\s\\\"';&|`()]++|\\[^n\s]|[;&|()](?=[\w%!#*+@^~-])|\((?=\$))++)"
)
_FLAG = r"--?[a-z][a-z\d]{0,20}+(?:[_.-]?[A-Za-z][a-z]{1,20}+\d?){0,6}|-[A-Za-z]{1,4}|--?|-\d"
_SECRET_FLAG = rf"(?i).*(?:{NAME}|-(?:pw|pin|otp|bearer|jwt))|-[aktpw]"
_SWITCH = (
    r"-[cfilmnoqrvxyC]|-[a-z]?[rl][a-z]|-it|--|--(?:no-.*|yes|rm|from|with|package|module|filter|quiet|silent|force"
    r"|verbose|write|fix|check|init|stdio|watch|transport|format|mode|model|name|project|directory|port|host)"
)
_NO_PASSWORDS = r"mkdir|cp|git|tsc|pytest|cargo|ls|ps|grep|rg|find|sed|sort|tee|tail|head|wc|make"
_WRAPPERS = ("sudo", "env", "exec", "time", "nohup", "xargs", "command", "if", "then", "else", "do", "!")
_ASSIGNMENT = (
    r"(?:--?[A-Za-z][\w.-]{0,60}+|[a-z]{1,5}+|[a-z]{1,20}+(?:[_.][a-z]{1,20}+){1,6}|[A-Z_][A-Z\d_]{0,80}+)=(?!=|$)"
)
_HEADER = r"[A-Z][A-Za-z]{0,30}+(?:-[A-Za-z]{1,30}+){0,8}: ++"
_STEP = r"(?:[A-Z]?[a-z]{1,20}+\d{0,2}+|[A-Z]{2,12}+(?![a-z\d])|\d{1,4}+(?![A-Za-z])|[*_.@ -])*+"
_EXTENSION = (
    r"\.(?:[cm]?[jt]sx?|py|sh|ps1|rb|go|rs|php|jar|exe|cmd|bat|dll|md|txt|json[cl5]?|toml|ya?ml|ini|cfg|conf|env|lock"
    r"|log|db|sql|sqlite|csv|html|css|xml|pem|wav|mp3|aiff|com|org|net|io|dev|ai|app|local|internal)"
)
_PORT_OR_FILE = rf"\d{{1,5}}(?::\d{{1,5}})?|[a-z./_-]{{1,200}}{_EXTENSION}|@[a-z-]++/[a-z@-]++"
_NEVER_SECRET = rf"\d{{1,5}}(?::\d{{1,5}})?|[*.{{}}\[\]!=+~/-]{{1,3}}|\$[@*?#]|{VARIABLE}|\[masked\]"
_LOCATION = (
    rf"(?:\.{{1,2}}|~|{VARIABLE}|\$\{{\w++:-[$./~][^}}]*+\}}|\$\(git [a-z -]++\)|[A-Z]:)[/\\][^=+]*+"
    rf"|(?:/{_STEP})++|/(?:home|Users|tmp|var|opt|usr|srv|mnt|etc)/[^=+]*+"
    rf"|@[a-z\d-]{{1,40}}+/[\w.@-]{{1,80}}+|[\w/.*-]{{0,200}}{_EXTENSION}(?::\d{{1,5}}|::[\w:]++)?"
    rf"|\.[a-z]{{1,12}}+(?:/{_STEP})*+"
    r"|(?:localhost|\d{1,3}(?:\.\d{1,3}){3})(?::\d{1,5})?"
)
_PACKAGE = (
    r"(?:[a-z]{1,12}+\d?[_-]){0,3}(?:mcp|memory|server)(?:[_.-][a-z]{1,12}+){0,4}(?:@[\w.]{1,12})?"
    r"|[a-z][a-z\d-]{0,40}+@(?:latest|next|\d[\d.]{0,12}+)"
)
_RELATIVE_PATH = rf"[a-z*][a-z_.*-]{{0,40}}+(?:/{_STEP})++(?::[a-z\d.]{{1,10}})?"
_SUBCOMMAND = r"[a-z]{1,10}+(?:-[a-z]{1,10}+)?(?::[a-z\d]{1,12}+){0,3}"
_PROGRAM = (
    r"[a-z]{1,15}+\d{0,2}(?:[._-][a-z\d]{1,12}+){0,4}|[A-Z][a-z]++-[A-Z]\w++|[\[!{}]++"
    f"|{_LOCATION}|{_PACKAGE}|{_RELATIVE_PATH}"
)
_SPEECH = r"[A-Za-z][a-z]{0,11}+[.,:!?]{0,3}"
_TOO_SHORT = r"[a-z]{1,4}"
_MOST_NESTED = 3
# These are known to be no secret, where an unknown word may be one.
_VOCABULARY = """
    a add after agent agents all allow always an analyze and api app apply args as at auto backend bash basic before
    branch browser build bun by cache cargo check checkout chrome chromium claude clean cli client clone code codex
    commit compile compose config context coverage create curl cursor daemon data database debug default delete deno
    deploy describe dev development diff directory disable dist do docker docs done download echo edit else enable
    error eslint event exec export extension false fastmcp fetch fi file files filesystem firefox fix for force format
    frontend full gateway gemini generate get git github gitlab global head headless healthd help hook hooks host http
    https if image in index info init inspect install is isolated json latest lint list local localhost log login logs
    main make markdown master mcp memory merge migrate mode module mongodb mypy mysql name network never no node none
    not notify npm npx of off offline on only or origin output package packages playwright plugin pnpm podman port
    postgres prettier preview prod production project proxy publish pull push pytest python query quiet read readonly
    rebase redis registry release remote remove repo report reset restart restore root ruff run script scripts search
    send serve server service session setup shell short show silent source sqlite src sse ssh stable staging start
    stash status stdio stop streamable strict submit sync system table task test tests text the then to tool tools
    trace true typecheck unit up update upgrade user uvx validate verbose verify version view warn warning watch web
    with worker workspace write yaml yarn yes
"""
_WORDS = frozenset(_VOCABULARY.split())
_SHELL_RULE = r"(?<![\w-])(?:Bash|PowerShell|Shell|ShellTool|run_shell_command)\(++"
_RULE_END = r"""(?>(?:[^()"\n\\]++|\\.|\([^()\n]{0,500}+\)|"(?![,\]\s])|\(|\)(?=[^\s,"'`\].)]))*)"""


class Command:
    """Takes a command's words in order, since what a word is depends on those before it."""

    def __init__(self, *, depth: int = 0) -> None:
        self._depth = depth
        self._begin()

    @classmethod
    def after_program(cls, *, subcommands: int) -> "Command":
        """For words that go on a command whose start is elsewhere."""
        command = cls()
        command._program, command._subcommands = "?", subcommands
        return command

    def _begin(self) -> None:
        self._program = self._flag = ""
        self._subcommands = 2
        self._is_piped = False

    def line(self, text: str, start: int, end: int) -> Iterator[Span]:
        """Words for a shell."""
        is_piped = compiled(r"(?<!\|)\|(?!\|)").search(text, start, end) is not None
        for found in compiled(_IN_LINE).finditer(text, start, end):
            if found["next"]:
                self._begin()
            elif found["word"]:
                self._is_piped = is_piped
                yield from self._word(text, *found.span())

    def argument(self, text: str, start: int, end: int) -> Iterator[Span]:
        """One item of a list, which no shell splits."""
        if not self._program and " " in text[start:end].strip():
            yield from self.line(text, start, end)
            self._program = self._program or "?"
        else:
            self._subcommands = min(self._subcommands, 1)
            yield from self._word(text, start, end)

    def _word(self, text: str, start: int, end: int) -> Iterator[Span]:
        start, end = _without_quotes(text, start, end)
        word, flag, self._flag = text[start:end], self._flag, ""
        if self._wants_secret(flag, word) and not (word.startswith("--") and compiled(_FLAG).fullmatch(word)):
            self._subcommands = 0
            yield from value(text, start, end)
        elif named := compiled(_ASSIGNMENT).match(word):
            yield from self._assigned(named[0][:-1], text, *unquoted(text, start + named.end(), end))
        elif word.startswith("-") and not compiled(r"\s").search(word):
            yield from self._option(word.removesuffix("*").removesuffix(":"), start)
        elif not self._program and not flag and compiled(_PROGRAM).fullmatch(_bare(word)):
            self._program = "" if word in _WRAPPERS else word.rpartition("/")[2] or "?"
        else:
            yield from self._operand(flag, text, start, end)

    def _wants_secret(self, flag: str, word: str = "") -> bool:
        if self._is_known_switch(flag) or (len(flag) == len("-p") and compiled(_PORT_OR_FILE).fullmatch(word)):
            return False
        return bool(flag and not flag.startswith("--no-") and compiled(_SECRET_FLAG).fullmatch(flag))

    def _is_known_switch(self, flag: str) -> bool:
        return len(flag) == len("-p") and compiled(_NO_PASSWORDS).fullmatch(self._program) is not None

    def _assigned(self, name: str, text: str, start: int, end: int) -> Iterator[Span]:
        if name.startswith("-") and not self._wants_secret(name):
            return self._operand(name, text, start, end)
        return value(text, start, end)

    def _option(self, word: str, start: int) -> Iterator[Span]:
        """A flag of one letter may have its value attached."""
        is_long = word.startswith("--") or word[1:] in _WORDS or compiled(f"(?i)-{NAME}|-m..depth").fullmatch(word)
        is_short = len(word) <= len("-fsSL") and not (len(word) > len("-pv") and word[1] in "pP")
        if (is_long or is_short) and compiled(_FLAG).fullmatch(word):
            self._flag = word
        else:
            self._subcommands = 0
            yield start + 2 * (word[1:2].isalpha()), start + len(word)

    def _operand(self, flag: str, text: str, start: int, end: int) -> Iterator[Span]:
        word = text[start:end]
        is_free = not flag or compiled(_SWITCH).fullmatch(flag) or self._is_known_switch(flag)
        if urls.is_url(word) and " " not in word:
            yield from urls.secrets(text, start, end)
        elif header := compiled(_HEADER).match(word):
            yield from value(text, start + header.end(), end)
        elif " " in word and self._depth < _MOST_NESTED and compiled(r"-l?c|/[cC]|-Command").fullmatch(flag):
            yield from Command(depth=self._depth + 1).line(text, start, end)
        elif not self._is_harmless(_bare(word), flag, bool(is_free)):
            self._subcommands = 0
            yield from value(text, start, end)

    def _is_harmless(self, word: str, flag: str, is_free: bool) -> bool:
        """`is_free` says that the word is no value of a flag, unless of one that is known to take no secret."""
        if compiled(f"{_NEVER_SECRET}|{_LOCATION}|{_PACKAGE}").fullmatch(word):
            return True
        if compiled(_RELATIVE_PATH).fullmatch(word):
            return "*" in word or word.endswith("/") or not _WORDS.isdisjoint(compiled("[a-z]++").findall(word))
        if flag in ("-e", "--env") and compiled(r"[A-Z]++(?:_[A-Z\d]++)++").fullmatch(word):
            return True
        if self._program in ("echo", "printf", "say"):
            # What goes down a pipe may be a password.
            speech = compiled(f"{_SPEECH}|{_NEVER_SECRET}")
            return not self._is_piped and all(map(speech.fullmatch, word.split()))
        if is_free and self._subcommands and compiled(_SUBCOMMAND).fullmatch(word):
            self._subcommands -= 1
            return True
        parts = compiled(r"[ ,:_-]").split(word.lower() if word.isupper() or word.istitle() else word)
        unknown = [part for part in parts if part not in _WORDS]
        return not unknown or (len(unknown) == 1 and compiled(_TOO_SHORT).fullmatch(unknown[0]) is not None)


def _without_quotes(text: str, start: int, end: int) -> Span:
    """Only quotes around the whole word go."""
    return unquoted(text, start, end) if compiled(_QUOTED).fullmatch(text, start, end) else (start, end)


def _bare(word: str) -> str:
    """Without quote marks, and without the wildcard that ends a rule."""
    return compiled(r"""\\?["']|(?<=[a-z]):?\*$""").sub("", word)


def in_shell_rules(text: str) -> Iterator[Span]:
    """The secrets in permission rules that hold a command, such as `Bash(git push:*)`, wherever they stand."""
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
