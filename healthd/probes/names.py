"""Tell by its name what need not be kept: what a program makes again, what passes, and what holds credentials."""

import re
from pathlib import Path

from healthd.probes.files import exists, is_credentials, read_state


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_MADE_AGAIN = _words(
    ".git .hg .svn .jj node_modules bower_components __pycache__ __pypackages__ site-packages .venv .cache .npm"
    " .pnpm-store .yarn .tox .nox .eggs .gradle .next .nuxt .svelte-kit .turbo .terraform .direnv .ipynb_checkpoints"
    " .hypothesis .dart_tool .Trash"
)
_OF_CREDENTIALS = _words(".ssh .gnupg .aws .kube .docker .secrets .credentials .tokens .auth")
BUILT = _words("build dist out target vendor venv coverage htmlcov Pods _build")
_OF_PROGRAMS = BUILT | _words(
    "cache caches log logs tmp temp .tmp locks transcripts telemetry downloads worktrees"
    " credentials secrets tokens keys auth oauth accounts"
)
_MARKS_OF_THE_MADE = frozenset({"pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"})
_OF_A_VENV = _words("bin lib lib64 include share Scripts Lib Include")
_PASSING_NAMES = frozenset({".DS_Store", "Thumbs.db", "4913", ".git", ".coverage", ".eslintcache", "nohup.out"})
_PASSING_STARTS = (".healthd-", ".#", ".~lock.", "~$", ".nfs", ".tmp", ".goutputstream-", ".fuse_hidden")
_PASSING_ENDS = (
    *("~", ".swp", ".swo", ".swn", ".swx", ".kate-swp", "___jb_tmp___", "___jb_old___", ".tmp", ".crdownload"),
    *(
        ".pyc",
        ".pyo",
        ".log",
        ".pid",
        ".sock",
        ".lock",
    ),
)
_OF_PACKAGES = _words("uv poetry pdm pixi pipfile yarn bun deno cargo gemfile composer flake mix pubspec")
_DATABASE_ENDS = tuple(
    f".{kind}{part}" for kind in ("db", "sqlite", "sqlite3") for part in ("", "-wal", "-shm", "-journal")
)
_OF_A_LOG = r"history|log|session|transcript|rollout|event|audit|metric|usage|cost|trace|[0-9a-f]{8}|\d{4}-\d\d"
_DATA = r"(\.(json|ya?ml|toml|txt|ini|conf|pickle|enc))?"
_SECRET = (
    rf"(?!design.token)(.*[-_.])?(token|secrets?|creds|credentials?|passwords?|cookies|(api|private|secret)[-_]?keys?|auth){_DATA}"
    r"|client_secret.*\.json|.*\.(env|jks|keystore|kdbx|ppk|p8)|\.envrc|\.pgpass|\.htpasswd|id_(rsa|ecdsa|ed25519)[-_]\w+"
)
_MAY_BE_SECRET = ("token", "key", "account", "auth", "cred", "secret")
_SECRET_FIELD = (
    rb"(?i)((access|refresh|bearer|auth)[-_]?token|(api|private)[-_]?key|client[-_]?secret)"
    rb'("\s*:\s*"[^"]|\s*[:=]\s*\W?[\w./+-]{20})|BEGIN [A-Z ]*PRIVATE KEY'
)
_HINT = re.compile(r"token|secret|cred|pass|cookie|key|auth|account|env|id_|rc$|\.(?:p|jks|kdbx)(?!y$|ng$|df$)")
_NO_DATA = (".md", ".mdx", ".mdc", ".py", ".js", ".cjs", ".mjs", ".ts", ".tsx", ".sh", ".go", ".rs", ".rb", ".html")
_FOLDERS_OF_SECRETS = ("/credentials/", "/secrets/")
_LARGEST_SECRET = 2**16


def is_wanted_folder(name: str, *, is_loose: bool = False) -> bool:
    if name in _MADE_AGAIN or name in _OF_CREDENTIALS or name.startswith(".healthd-"):
        return False
    if name.endswith((".egg-info", ".lock")) or (name[0] == "." and name.endswith("cache")):
        return False
    return not is_loose or not (name.lower() in _OF_PROGRAMS or name.lower().endswith(("-cache", "_cache", "-logs")))


def is_made_by_a_tool(folder: str, names: list[str]) -> bool:
    """Whether a folder with these names in it is a virtual environment or a cache, whatever it is called."""
    is_a_venv = folder.endswith("/venv") and _OF_A_VENV.issuperset(names)
    return is_a_venv or not _MARKS_OF_THE_MADE.isdisjoint(names)


def is_wanted_file(name: str, *, is_loose: bool = False) -> bool:
    if name.endswith(_PASSING_ENDS):
        return name.endswith(".lock") and name[:-5].lower() in _OF_PACKAGES
    if name.startswith(_PASSING_STARTS) or name in _PASSING_NAMES or ".tmp." in name or ".tmp-" in name:
        return False
    if name[0] == name[-1] == "#" or (name.endswith(("-wal", "-shm", "-journal")) and "." in name):
        return False
    lower = name.lower()
    if is_loose and not lower.endswith(".md"):
        is_of_a_log = ".log." in lower or (lower.endswith((".jsonl", ".ndjson")) and re.search(_OF_A_LOG, lower))
        is_a_cache = "cache" in lower and not lower.endswith(_NO_DATA)
        if is_of_a_log or is_a_cache or ".sqlite" in lower or is_database(lower):
            return False
    if not _HINT.search(lower):
        return True
    original = re.sub(r"[.-](bak|backup|old|orig)\b.*", "", lower)
    return not (is_credentials(name) or is_credentials(original) or re.fullmatch(_SECRET, original))


def holds_credentials(path: str, name: str) -> bool:
    """A name such as `tokens.json` leaves it open, so the file is read."""
    lower, folder = name.lower(), path[: -len(name)]
    # A skill may have such a name, and so may a folder of prose or code about them.
    if folder.endswith(_FOLDERS_OF_SECRETS) and not lower.endswith(_NO_DATA) and not exists(f"{folder}SKILL.md"):
        return True
    if lower.endswith(_NO_DATA) or not (_HINT.search(lower) and any(word in lower for word in _MAY_BE_SECRET)):
        return False
    return re.search(_SECRET_FIELD, read_state(Path(path), limit=_LARGEST_SECRET).data) is not None


def is_database(name: str) -> bool:
    return name[-16:].lower().endswith(_DATABASE_ENDS)
