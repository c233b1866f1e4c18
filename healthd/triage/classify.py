"""Give an error its category, nature, cause and signature. Hooks call this, so it needs no third-party package.

A failed test is a TEST_FAILURE whatever words it holds. Compilers, bundlers, linters and dependency resolvers give a
BUILD_ERROR, and static type checkers a TYPE_ERROR. A service that errs, refuses or hangs gives an EXTERNAL_ERROR,
whichever client reports it. A spent quota, a full disk, a port in use and an unknown host are structural.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from healthd.redact import mask
from healthd.triage.cleaning import visible_lines
from healthd.triage.command_line import programs
from healthd.triage.patterns import Text
from healthd.triage.retry_after import retry_after
from healthd.triage.root_error import Root, find_root, what_stopped_tests
from healthd.triage.rules import BUILD, EXTERNAL, RUNTIME, STRUCTURAL, TEST, TOOL, TRANSIENT, Rule, grammar, rules
from healthd.triage.signatures import normalise, sign

_ROOT_LENGTH = 600
_EARLIER = 30
_DUMP = 200
_FILE = re.compile(r"(?<![\w-])[\w-]+\.[A-Za-z]\w*")
_BODY = re.compile(r"""["'](?:message|detail|error)["']: ?["']([^"\n]{1,200})""")
_FROM_A_PROGRAM = re.compile(r"[\w./+-]+: ")
_CAUGHT = re.compile(r"\[?\w*(?:Error|Exception): ")
_NAMES_SOMETHING = re.compile(r"['\"`‘/]")


class Diagnosis(NamedTuple):
    category: str
    nature: str
    escalate: str | None
    signature: str
    root: str
    """The root error, with secrets masked."""
    rule: Rule | None
    """The one that explains it."""
    form: str
    is_only_located: bool
    """Its root is a finding only in that it names a place in a file."""
    extent: int
    """How many errors or failed tests there are."""
    retry_after: float | None

    @property
    def is_verdict(self) -> bool:
        """Whether it is about the code, so that only an edit can change it."""
        is_bug = self.form == "exception" and bool(grammar("bugs").search(Text([self.root])))
        return is_bug or self.form in ("test", "diagnostic") or self.category not in (TOOL, EXTERNAL, RUNTIME)

    @property
    def is_plainly_a_failure(self) -> bool:
        """For output whose exit status is not known."""
        # `grep -n` prints places in files too.
        if self.form != "message" and not self.is_only_located:
            return self.form != "unclear"
        return bool(grammar("errors").search(Text([self.root])) or (self.rule and _FROM_A_PROGRAM.match(self.root)))


def classify(output: str, command: str | None = None, own_rules: Sequence[Rule] = ()) -> Diagnosis:
    """The signature depends on the output alone, unless that says nothing."""
    text = Text(visible_lines(output))
    steps = Text(programs(command or "")[::-1])
    root = find_root(text)
    status = _status(root, text)
    cause = _cause(root, text, status)
    category = _category(root, text, steps, cause)
    signature = _signature(root, status, cause, steps)
    nature, escalate = (cause.nature, cause.escalate) if cause else (STRUCTURAL, "")
    if category == TEST:
        nature, escalate = STRUCTURAL, ""
        cause = what_stopped_tests(root, text) or (cause if cause and cause.dependency else None)
    if own := next((rule for rule in own_rules if _applies(rule, text, command or "")), None):
        category, nature, cause = own.category or category, own.nature or nature, own
        escalate = own.escalate or ("" if own.nature else escalate)
    shown = mask("\n".join(line.strip() for line in root.lines))[:_ROOT_LENGTH]
    return Diagnosis(
        category=category,
        nature=nature,
        escalate=escalate or None,
        signature=signature,
        root=shown,
        rule=cause,
        form=root.form,
        is_only_located=root.form == "diagnostic" and not root.reporter,
        extent=root.extent,
        retry_after=retry_after(text.whole) if nature == TRANSIENT else None,
    )


def _applies(rule: Rule, text: Text, command: str) -> bool:
    for_command = not rule.command or rule.command.search(Text([command]))
    return bool(for_command and rule.match.search(text) and not rule.unless.search(text))


def _heads(root: Root) -> list[str]:
    """The root's lines without their continuations."""
    if root.form != "exception":
        return root.lines
    return [line for line in root.lines if grammar("exceptions").search(Text([line]))] or root.lines[:1]


def _is_verdict(root: Root) -> bool:
    if root.form == "exception":
        return all(grammar("bugs").search(Text([line])) for line in _heads(root))
    if root.reporter and root.reporter.name == "linter":
        return True
    return root.form == "test" or (root.form == "diagnostic" and not grammar("downloads").search(root.context))


def _status(root: Root, text: Text) -> int:
    if _is_verdict(root):
        return 0
    found = grammar("statuses").matches(Text(root.lines)) or grammar("statuses").matches(root.context)
    if not found and root.form in ("message", "unclear"):
        found = grammar("status_fields").matches(Text(text.lines[-_DUMP:]))
    status = int(found[0][1]) if found else 0
    return status if status and _is_http(status) and not _reply(root) else 0


def _is_http(status: int) -> bool:
    """Whether HTTP, or a well-known proxy, has such a status."""
    return status <= 511 or 520 <= status <= 530 or status in (561, 598, 599)


def _reply(root: Root) -> int:
    """The code with which a mail or FTP server answered."""
    if not grammar("reply_protocols").search(root.context) or grammar("http").search(root.context):
        return 0
    found = grammar("replies").matches(Text(root.lines)) or grammar("replies").matches(root.context)
    return next((int(one[1]) for one in found if any(int(one[1]) in rule.replies for rule in rules("causes"))), 0)


def _cause(root: Root, text: Text, status: int) -> Rule | None:
    cause = _listed_cause(root, text, status)
    if not cause or cause.name == "service-error":
        return _about_a_secret(root) or cause or _earlier_refusal(root, text)
    # Some clients call a 403 "unauthorized", though the caller is known.
    if status == 403 and cause.name == "credentials-rejected" and not grammar("logins").search(root.context):
        return _named("access-refused")
    return cause


def _listed_cause(root: Root, text: Text, status: int) -> Rule | None:
    is_lookup = not status and all(grammar("lookups").search(Text([line])) for line in _heads(root))
    is_verdict = is_lookup or _is_verdict(root)
    causes = [rule for rule in rules("causes") if (rule.in_verdicts or not is_verdict) and not rule.only_in_tests]
    if root.form == "diagnostic":
        # `API_KEY` undeclared is a name in the code.
        causes = [rule for rule in causes if rule.escalate != "credentials"]
    listed = status if any(status in rule.statuses for rule in causes) else status // 100 * 100
    reply = 0 if is_verdict else _reply(root)
    for rule in causes:
        where = text if rule.anywhere and root.form != "exception" else root.context
        words_count = not (status and rule.match_with) or status in rule.match_with
        has_code = listed in rule.statuses or reply in rule.replies
        if (has_code or (words_count and rule.match.search(where))) and not rule.unless.search(where):
            return rule
    return None


def _named(name: str) -> Rule:
    return next(rule for rule in rules("causes") if rule.name == name)


def _about_a_secret(root: Root) -> Rule | None:
    if _is_verdict(root) and not (root.form == "exception" and grammar("argument_errors").search(Text(root.lines))):
        return None
    for line in (Text([head]) for head in _heads(root)[:2]):
        if grammar("secrets").search(line) and not grammar("not_secrets").search(line):
            if grammar("absences").search(line):
                return _named("secret-missing")
            if grammar("rejections").search(line):
                return _named("credentials-rejected")
    return None


def _earlier_refusal(root: Root, text: Text) -> Rule | None:
    """Many tools say "permission denied" first, some as a warning, and end on what they therefore could not do."""
    if _is_verdict(root) or (root.form == "exception" and grammar("frames").search(text)):
        return None
    rule = _named("permission-denied")
    said = Text(root.lines)
    files = set(_FILE.findall(said.whole))
    for line in (Text([line]) for line in text.lines[-_EARLIER:] if "permi" in line.lower() or "EACCES" in line):
        if not rule.match.search(line) or rule.unless.search(line) or grammar("recoveries").search(line):
            continue
        is_aside = grammar("chatter").search(line) or grammar("source").search(line)
        if not is_aside or grammar("outcomes").search(said) or not files.isdisjoint(_FILE.findall(line.whole)):
            return rule
    return None


def _category(root: Root, text: Text, steps: Text, cause: Rule | None) -> str:
    if root.reporter and (root.reporter.category == TEST or not (cause and cause.category)):
        return root.reporter.category
    kind = _kind_of_program(text, _suspects(root, steps))
    if kind == TEST and not _runner_was_stopped(root, text, cause):
        return TEST
    if cause and cause.category:
        return cause.category
    if cause and cause.escalate == "permission" and (_reply(root) or _is_from_a_database(root)):
        return EXTERNAL
    if cause and cause.name == "timeout" and _is_remote(root, text, steps):
        return EXTERNAL
    if not cause and root.form == "exception" and not _is_verdict(root) and grammar("answers").search(text):
        return EXTERNAL
    if kind == RUNTIME:
        return _kind_of_crash(root, text, steps, cause)
    if kind == TEST:
        return TOOL if cause and cause.escalate == "permission" else RUNTIME
    if kind:
        return kind
    if root.form == "diagnostic":
        return BUILD
    return RUNTIME if _is_crash(root, text, steps) or (cause and cause.name == "secret-missing") else TOOL


def _suspects(root: Root, steps: Text) -> Text:
    """In `cc a.c && ./a.out`, a crash is the last step's, and so is a message that no compiler would write."""
    is_built_first = steps.whole.startswith("./") and _kind_of_command(steps) == BUILD
    is_last = root.form == "exception" or (is_built_first and root.form != "diagnostic")
    return Text(steps.lines[:1]) if is_last else steps


def _runner_was_stopped(root: Root, text: Text, cause: Rule | None) -> bool:
    """Whether the fault is a test runner's own, and not that of a test which it ran."""
    if not cause or not (cause.category or cause.escalate):
        return False
    if root.form == "message":
        return not grammar("failed_tests").search(text)
    return bool(cause.escalate) and not grammar("test_reports").search(text)


def _kind_of_crash(root: Root, text: Text, steps: Text, cause: Rule | None) -> str:
    if "AssertionError" in "".join(root.lines[:1]) and grammar("test_files").search(Text(steps.lines[:1])):
        return TEST
    if _is_installed_utility(text, steps):
        if cause and cause.escalate == "permission":
            return TOOL
        if grammar("parse_errors").search(Text(root.lines)):
            return BUILD
    return RUNTIME


def _is_installed_utility(text: Text, steps: Text) -> bool:
    """Whether a stack is that of a utility, and not of the user's program."""
    if not steps.lines or "/" in steps.lines[0].partition(" ")[0] or _kind_of_command(steps) == RUNTIME:
        return False
    return bool(grammar("installed").search(text))


def _is_from_a_database(root: Root) -> bool:
    return bool(grammar("database_errors").search(root.context))


def _is_remote(root: Root, text: Text, steps: Text) -> bool:
    in_frames = root.form == "exception" and grammar("network_frames").search(text)
    return bool(in_frames or grammar("addresses").search(root.context) or grammar("addresses").search(steps))


def _is_crash(root: Root, text: Text, steps: Text) -> bool:
    if root.form != "exception" or root.lines[0].lstrip().lower().startswith("error:"):
        return False
    # A utility that names an exception, but shows no stack, has caught it.
    return not (steps.lines and _CAUGHT.match(root.lines[0])) or bool(grammar("frames").search(text))


def _kind_of_program(text: Text, steps: Text) -> str:
    missing = grammar("missing_programs").search(text)
    # What a build's own script cannot find is the build's fault.
    if missing and missing[1] not in steps.whole and _kind_of_command(steps) == BUILD:
        return BUILD
    return _first_kind(text, steps)


def _kind_of_command(steps: Text) -> str:
    """Whatever it printed."""
    return _first_kind(Text(()), steps)


def _first_kind(text: Text, steps: Text) -> str:
    for rule in rules("commands"):
        if (rule.match.search(text) or rule.command.search(steps)) and not rule.unless.search(text):
            return rule.category
    return ""


def _signature(root: Root, status: int, cause: Rule | None, steps: Text) -> str:
    compares = root.form == "test" or "assert" in "".join(root.lines[:1]).lower()
    parts = [normalise(mask(line), keep_values=compares) for line in root.lines]
    if root.form == "exception" and not status and not _NAMES_SOMETHING.search("".join(root.lines)):
        # "division by zero" is another fault in another function.
        parts.append(root.function)
    if root.form == "unclear" and all(part.lower().startswith("exit ") for part in parts):
        parts += [step.partition(" ")[0] for step in steps.lines]
    is_rejected = 0 < status < 500 or (
        not status and cause and (cause.category, cause.nature) == (EXTERNAL, STRUCTURAL)
    )
    if is_rejected and cause and (body := _BODY.search(root.context.whole)):
        parts.append(normalise(mask(body[1])) if cause.nature == STRUCTURAL else "")
    return sign([*parts, str(status), cause.name if cause else ""])
