"""How often triage is right, on real output of tools that are not among the training examples.

The figures are held out only while no rule is written from these cases.

The cases are in tests/support/triage_examples/held_out.jsonl. Each fault was provoked twice, in another folder, on
other lines and ports, and was model-labelled before the classifier saw it. Clients talked to loopback servers.
Signature pairs are scored in three kinds, since the many pairs of unrelated faults would hide every miss among the
others.

Most tools are for Python or JavaScript; Rust, Go, Java, C and C++ have a few faults each. PostgreSQL and Valkey were
real servers, and HTTP services were mocks. Some tools wrap ones that the rules know, as `vue-tsc` does, and in 22 pairs
the two outputs are identical. Only 23 faults escalate, so a perfect score there is no guarantee.
"""

from benchmarks.base.figure import Figure
from tests.support.triage_scoring import EXAMPLES, load, outcomes

_TARGETS = {"category": 92, "escalated": 100, "not escalated": 98}


def measure(world, quick):
    cases = load(EXAMPLES / "held_out.jsonl")
    for name, results in outcomes(cases).items():
        yield _figure(name, results, _TARGETS.get(name, 95))
    yield _figure("category, without the command", outcomes(cases, with_command=False)["category"], None)


def _figure(name, results, target):
    right = sum(is_right for _, is_right in results)
    return Figure(f"{name} ({right} of {len(results)})", 100 * right / len(results), "%", at_least=target)
