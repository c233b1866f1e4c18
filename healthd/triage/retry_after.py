"""How long a service asked to be left alone."""

import re
import time

_HEADER = re.compile(
    r"(?i)\bretry[-_ ]?after(-ms)?['\"]?\s{0,3}(?:[:=,]|=>)?\s{0,3}\[?['\"]?(\d{1,9}(?:\.\d+)?)(?![\d:-])( ?ms)?"
)
_DATE = re.compile(r"(?i)\bretry-after\W{1,5}(\w{3,9}, \d\d[ -]\w{3}[ -]\d{2,4} \d\d:\d\d:\d\d GMT)")
_SENTENCE = re.compile(
    r"(?i)\b(?:(?:try again|retry) in|retryDelay\W{1,4})\s?((?:\d{1,9}(?:\.\d+)? ?[hms][a-z]*){1,3})"
)
_UNITS = {"ms": 0.001, "mil": 0.001, "h": 3600, "m": 60, "s": 1}


def retry_after(text: str) -> float | None:
    """In seconds. Of several, the last counts."""
    if headers := _HEADER.findall(text):
        in_ms, number, unit = headers[-1]
        return float(number) / (1000 if in_ms or unit else 1)
    if dates := _DATE.findall(text):
        from email.utils import parsedate_to_datetime

        try:
            return max(round(parsedate_to_datetime(dates[-1]).timestamp() - time.time(), 1), 0.0)
        except ValueError:
            return None
    if spans := _SENTENCE.findall(text):
        parts = re.findall(r"([\d.]+) ?(ms|mil|[hms])", spans[-1].lower())
        return float(sum(float(number) * _UNITS[unit] for number, unit in parts))
    return None
