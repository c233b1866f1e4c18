"""What to search for, on the web and in memory, to learn about an error."""

import difflib
import re

from healthd.triage.ledger import Case
from healthd.triage.patterns import Patterns, Text
from healthd.triage.rules import TEST, data
from healthd.triage.signatures import normalise


def _search_words(case: Case) -> str:
    """The error without what is particular to this machine."""
    line = _telling_line(case)
    words = re.sub(r"\S*∕\S*|\[masked\]|HOST|TMP|[@#\"]", " ", normalise(line)).split()
    return " ".join([word for word in words if re.search(r"\w", word)][:16])


def search_phrase(case: Case) -> str:
    """Its longest stretch that is the same everywhere, since some memory servers search for the very text."""
    line = _telling_line(case)
    same = difflib.SequenceMatcher(None, line, normalise(line, keep_values=True), False).find_longest_match()
    return line[same.a : same.a + same.size].strip(" :,")[:200]


def _telling_line(case: Case) -> str:
    lines = case.error.split("\n")
    return lines[1] if case.category == TEST and len(lines) > 1 else lines[0]


def queries(case: Case, output: str) -> dict[str, str]:
    text, words = Text([case.command, output[:4000], output[-4000:]]), _search_words(case)
    site = next((one["site"] for one in data("guidance")["docs"] if Patterns(one["match"]).search(text)), None)
    return {
        "docs": f"site:{site} {words}" if site else f"{case.command.partition(' ')[0]} documentation {words}".strip(),
        "community": f"{words} (site:stackoverflow.com OR site:github.com)",
    }
