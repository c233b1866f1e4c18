"""What the BMAD versions have in common."""

import re

from healthd.layouts.validators import MAPPING
from healthd.model import Role, Traits

PACKAGE = "bmad-method"

ROLE_OF_FOLDER = {
    "personas": Role.PERSONA,
    "agents": Role.PERSONA,
    "tasks": Role.TASK,
    "templates": Role.TEMPLATE,
    "checklists": Role.CHECKLIST,
}
SESSION_STATE = Traits(validators=(MAPPING,))
_UNREAD = re.compile(
    r"(?i)(?:^|/)(?:\.gitignore|\.gitkeep|\.DS_Store|Thumbs\.db)$|\.(?:bak\d*|orig|swp|tmp)$|~$|/tests/[^/]+\.py$"
)


def is_unread(name: str) -> bool:
    """An installer lists whatever lies in its folders. No agent reads these, and git often ignores them."""
    return _UNREAD.search(name) is not None


def names(*candidates: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, candidates)))


def version_in(text: str) -> str:
    """`text` if it is an exact version. A workspace's files must not name a range, a tag or a URL."""
    return text if re.fullmatch(r"\d{1,4}\.\d{1,4}\.\d{1,4}(-[\w.-]{1,40})?", text, re.ASCII) else ""


def as_shipped(data: bytes) -> bytes:
    """Without the byte order mark and line ends that Windows adds, which customise nothing."""
    return data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
