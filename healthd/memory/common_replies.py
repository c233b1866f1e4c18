"""How servers commonly word the outcome of a write. This decides where a profile does not."""

import re
from typing import Any

TRANSIENT = re.compile(
    r"(?i)\b(ENOSPC|EROFS|EACCES|EPERM|EIO|EMFILE|EDQUOT|ENOENT|ECONN\w+|unavailable|timed out|try again|rate.limit"
    r"|connection (refused|reset|error|failed)|database is locked|no space left|bad gateway|too many requests"
    r"|disk is full|disk I/O error|read-?only (database|file system))"
)
"""Said in an error, these mean that a later try may succeed."""
_FAILS = re.compile(
    r"(?i)\W*(\w+ ){0,3}?(\w*error|\w*exception|fail(ed|ure)|unable|(could|can) ?not|couldn't|can't|invalid|denied"
    r"|refused|rejected|not (found|stored|saved|added|created|updated|deleted))\b"
)
_SUCCEEDS = re.compile(
    r"(?i)\b(ok|okay|done|success\w*|stored|saved|added|created|written|wrote|appended|inserted|remembered|noted"
    r"|recorded|kept|updated|edited|replaced|deleted|removed|forgot|forgotten|cleared)\b"
)
_NEGATES = re.compile(r"(?i)\b(no|not|never|nothing|none|cannot|0)\b|n't\b")
_BAD_STATUS = re.compile(r"(?i)error|fail|reject|denied|not.found|[45]\d\d$")
_LEAD = 200


def is_failure(text: str, data: Any) -> bool:
    if isinstance(data, dict):
        is_denied = any(data.get(key) is False for key in ("success", "ok"))
        return bool(is_denied or data.get("error") or data.get("errors") or _BAD_STATUS.match(str(data.get("status"))))
    found = _FAILS.match(text[:_LEAD])
    # "Stored invalid dates" quotes the memory.
    return data is False or (found is not None and not _affirms(found[0]))


def is_success(text: str) -> bool:
    return _affirms(text.strip()[:_LEAD].partition("\n")[0])


def _affirms(words: str) -> bool:
    found = _SUCCEEDS.search(words)
    return found is not None and not _NEGATES.search(words[: found.end() + 2])
