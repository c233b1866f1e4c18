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
    # A group is one fault. Near misses share what comes before a `~` in their groups' names.
    signed = [(case["group"], case["group"].partition("~")[0], one.signature) for case, one in found]
    same_fault, near_miss, other_fault = [], [], []
    for (group, family, signature), (other, other_family, other_signature) in itertools.combinations(signed, 2):
        if group == other:
            same_fault.append((group, signature == other_signature))
        else:
            (near_miss if family == other_family else other_fault).append(
                (f"{group} {other}", signature != other_signature)
            )
    return {
        "category": [(case["group"], one.category in (case["category"], *case["also_ok"])) for case, one in found],
        "nature": [(case["group"], one.nature == case["nature"]) for case, one in found],
        "escalated": [(case["group"], one.escalate == case["escalate"]) for case, one in found if case["escalate"]],
        "not escalated": [(case["group"], one.escalate is None) for case, one in found if not case["escalate"]],
        "same fault matches": same_fault,
        "near miss differs": near_miss,
        "other fault differs": other_fault,
    }
