"""Score the classifier against labelled output."""

import itertools
import json
from pathlib import Path

from healthd.triage.classify import classify

EXAMPLES = Path(__file__).with_name("triage_examples")


def load(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def labels(text):
    found = classify(text)
    return found.category, found.nature, found.escalate


def outcomes(cases, *, with_command=True):
    """For each measure, the name of each case or pair that it counts, with whether that was right."""
    found = [(case, classify(case["text"], case["command"] if with_command else None)) for case in cases]
    pairs = [
        (a["group"], b["group"], one.signature == other.signature)
        for (a, one), (b, other) in itertools.combinations(found, 2)
    ]
    return {
        "category": [(case["group"], one.category in (case["category"], *case["also_ok"])) for case, one in found],
        "nature": [(case["group"], one.nature == case["nature"]) for case, one in found],
        "escalated": [(case["group"], one.escalate == case["escalate"]) for case, one in found if case["escalate"]],
        "not escalated": [(case["group"], one.escalate is None) for case, one in found if not case["escalate"]],
        "same fault matches": [(a, same) for a, b, same in pairs if a == b],
        "near miss differs": [
            (f"{a} {b}", not same) for a, b, same in pairs if a != b and a.split("~")[0] == b.split("~")[0]
        ],
        "other fault differs": [(f"{a} {b}", not same) for a, b, same in pairs if a.split("~")[0] != b.split("~")[0]],
    }
