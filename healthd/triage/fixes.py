"""Carry a fix over to an error of the same kind, without the packages that it installed for the first."""

import re

from healthd.triage.subjects import QUOTES, Renaming, mentions, subject_of, whole_name

_MANAGERS = "uv|poetry|pdm|pixi|rye|yarn|pnpm|npm|bun|deno|cargo|bundle|apk|dotnet"
_INSTALLS = re.compile(
    rf"(?i)(?<![\w./-])(?:(?:re-?)?install(?:ed|ing)?|(?:{_MANAGERS})(?: -\S+| global)* (?:add|i)|go get"
    r"|composer require|cpanm?|pacman -S\w*"
    r"|upgraded?|downgraded?|pin(?:ned)?|(?P<vague>add(?:ed|ing)?|put|listed|declared?))(?= )"
)
_OF_A_MANIFEST = re.compile(r"(?i)\b(?:requirements|package\.json|pyproject|dep(?:s|endenc)|gemfile|cargo|go\.mod|pom)")
_WORD = re.compile(r" +([^\s;&|`()]+)")
_OPTION_WITH_A_VALUE = re.compile(
    r"-[rceitnp]|--(?:requirement|constraint|editable|(?:extra-)?index-url|target|python|prefix|registry|group|extras?"
    r"|with|filter|workspace|features|name|channel)"
)
_ARTICLES = frozenset(
    {"the", "a", "an", "missing", "package", "module", "library", "gem", "crate", "python", "npm", "and"}
)
_ALL_OF_THEM = ("dependencies", "deps", "requirements")
_ENDS_A_LIST = frozenset(
    {
        *("to", "in", "into", "with", "from", "via", "using", "for", "as", "on", "at", "by", "then", "so", "or", "but"),
        *("it", "its", "them", "all", "everything", "again", "first", "globally", "locally", "inside", "because"),
        *(*_ALL_OF_THEM, "dependency", "packages", "modules", "node_modules", "venv", "environment", "project", "dev"),
        *("run", "ran", "rerun", "re-run", "reran", "retry", "retried", "restart", "restarted", "rebuild", "rebuilt"),
        *("update", "updated", "commit", "committed", "fixed", "worked", "when", "which", "after"),
        *("pip", "pip3", "uv", "apt", "apt-get", "sudo", "yarn", "pnpm"),
    }
)
_NO_PACKAGE = re.compile(r"\W+|\d?[<>].*|\W?\.\[.*|.*\.(?:txt|toml|json|lock|ya?ml|cfg|py)")


def other_package(note: str, fix: str, error: str) -> str:
    """What the error lacks, if the fix installs something else. `ModuleNotFoundError` in a note fits every module."""
    subject = subject_of(error)
    if subject and subject.is_dependency and _packages(fix) and not mentions(f"{note} {fix}", _package(subject.name)):
        return subject.name
    return ""


def carried_over(fix: str, change: Renaming) -> str:
    """The fix as it would read for the new name. Nothing that it installed for the old one is left in it."""
    if change.old == change.new:
        return fix
    unknown = f"<the package that provides {change.new}>"
    old, new = (_package(name) for name in change[:2]) if change.is_dependency else change[:2]
    # Marks, so that neither name is found again inside what was put in.
    fix = fix.replace("\0", "").replace("\1", "")
    for start, end in reversed(_packages(fix) if change.is_dependency else ()):
        named = [re.split(r"(?<=\w)[=<>~!@\[]", word.strip(QUOTES + ","))[0] for word in fix[start:end].lower().split()]
        is_types = named == [f"@types/{old.lower()}"]
        fix = fix[:start] + ("@types/\0" if is_types else "\0" if old.lower() in named else "\1") + fix[end:]
    for name in filter(None, (change.old, old)):
        fix = whole_name(name).sub("\0", fix)
    if change.is_dependency and len(stem := re.sub(r"^lib|\.(?:h\w*|so.*)$", "", old)) > 2:
        # As `PyYAML` is for `yaml`.
        fix = re.sub(
            rf"(?i)(?<![\w-])(?:py\w*-?|lib|node-){re.escape(stem)}[\w-]*|\b{re.escape(stem)}-[\w-]+", "\1", fix
        )
    return fix.replace("\0", new).replace("\1", unknown)


def _package(name: str) -> str:
    """`lodash` for `lodash/fp`, and `yaml` for `yaml.loader`. An address, a Java package or a file stays whole."""
    found = re.fullmatch(r"(@[\w.-]+/[\w.-]+|(?!(?:org|com|io|net|javax?|jakarta)\.)[\w-]+)(?:/[\w/-]+|\.[\w.]+)", name)
    return found[1] if found and not re.search(r"\.(?:h|hh|hpp|js|so[.\d]*|\d+)$", name) else name


def _packages(fix: str) -> list[tuple[int, int]]:
    """Where the packages stand that each command or sentence of installation names."""
    spans: list[tuple[int, int]] = []
    for verb in _INSTALLS.finditer(fix):
        if spans and verb.start() < spans[-1][1]:
            continue
        found = _operands(fix, verb.end())
        is_all = len(found) == 1 and not fix[found[0][1] :].strip(" .") and fix[verb.end() : found[0][0]] == " "
        if found and (not verb["vague"] or is_all or _OF_A_MANIFEST.search(fix, verb.end())):
            spans.append((found[0][0], found[-1][1]))
    return spans


def _operands(fix: str, at: int) -> list[tuple[int, int]]:
    found, start, is_value = [], at, False
    while word := _WORD.match(fix, at):
        at, bare = word.end(), word[1].rstrip(".,:").lower()
        is_skipped = is_value or bare.startswith("-") or bare in _ARTICLES
        if bare in _ALL_OF_THEM and not is_value and "and" not in fix[start:at].split():
            # What stood before it, as in "the workspace dependencies", was no package.
            return []
        if not is_skipped:
            if not bare or bare in _ENDS_A_LIST or _NO_PACKAGE.fullmatch(bare) or _INSTALLS.match(fix, word.start(1)):
                break
            found.append((word.start(1), word.start(1) + len(bare)))
        is_value = bool(_OPTION_WITH_A_VALUE.fullmatch(word[1]))
        if word[1].endswith((".", ":")):
            break
    return found
