"""A file is there. Would its owner take it, and read all of it?"""

import contextlib
import time
from codecs import BOM_UTF8
from dataclasses import replace

from fallbacks.editing import MISSING
from fallbacks.formats import Format, LimitError, ParseError, parses
from fallbacks.shapes import ends_mid_character, is_blank, is_cut_of, is_zero_filled
from healthd.checks.integrity.case import Case
from healthd.checks.integrity.complaints import judge_refusal
from healthd.model import Damage, Finding, Role, Severity
from healthd.model.codes.files import REPEATED_KEY
from healthd.probes.files import signature, signature_of
from healthd.redact import mask
from healthd.store import StoreError
from healthd.system.platform import PLATFORM
from healthd.workspace.agent_locks import is_held
from healthd.workspace.validity import fault_in, may_be_blank, may_be_unfinished_edit, value_in

_MAY_START_EMPTY = (Format.JSONL, Format.BINARY, Format.CSV)
_LONGEST_WRITE_SECONDS = 5
_JSON_FORMATS = (Format.JSON, Format.JSONC, Format.JSON5)
_REPEATS_TOPIC = "repeated keys 1"
_NOTED_FROM_BYTES = 2**16
_NAMED_REPEATS = 3


def judge_damage(case: Case) -> Finding | None:
    """Raises LimitError for a file that is past a limit."""
    finding, traits, data = _damage(case), case.resource.traits, case.state.data
    has_only_a_bom = traits.skips_bom and data.startswith(BOM_UTF8) and value_in(case.resource, data) is not MISSING
    if (finding is None or has_only_a_bom) and (refusal := judge_refusal(case)):
        return refusal
    if finding is None:
        return None
    if traits.is_skipped_if_broken:
        finding.level = Severity.WARNING
        finding.message += f" {(finding.subject and finding.subject.agent) or 'Its agent'} may not load it."
    elif has_only_a_bom:
        predicate = "starts with a byte order mark. Its agent skips that, but stricter readers reject the file"
        finding = replace(case.finding(Damage.SYNTAX, predicate, level=Severity.WARNING), line=1, column=1)
        finding.impact = "The agent will still read it, but other programs may not."
    if (traits.key_sections or (traits.is_listed and case.resource.role is Role.STATE)) and _is_being_written(case):
        finding.level = Severity.INFO
        finding.message += " Its writer is still at work."
    return finding


def _is_being_written(case: Case) -> bool:
    """Agents write their configs and state in place, so any reader sometimes finds one half written."""
    resource, state = case.resource, case.state
    is_new = abs(time.time() - state.mtime_ns / 1e9) < _LONGEST_WRITE_SECONDS
    if is_new and (PLATFORM.is_open_for_writing(resource.path) or is_held(resource)):
        return True
    # It may have finished just now.
    return signature(resource.path) != signature_of(state)


def _damage(case: Case) -> Finding | None:
    resource, data = case.resource, case.state.data
    fault = case.fault()
    if fault is None and not ends_mid_character(data):
        return None
    good = case.good_bytes()
    is_broken = fault is not None and fault.damage is Damage.SYNTAX
    if is_broken and good is not None and not parses(good, resource.format) and fault_in(resource, good):
        # It was shipped that way, so its owner does not parse it.
        fault = fault_in(resource, data, Format.TEXT)
    is_cut = good is not None and is_cut_of(data, good)
    if fault is None:
        if is_cut and resource.format is not Format.BINARY and ends_mid_character(data):
            return case.finding(Damage.TRUNCATED, "is cut short, in the middle of a character")
        return None
    if fault.damage is Damage.EMPTY:
        return _judge_blank(case, had_content=good is not None and not is_blank(good))
    if good is not None and is_zero_filled(data, good):
        return case.finding(Damage.ZEROED, "has had its bytes replaced by NULs")
    if fault.damage is Damage.ZEROED and resource.format is Format.BINARY:
        return None
    if (
        good is not None
        and is_cut
        and fault.damage is Damage.SYNTAX
        and not may_be_unfinished_edit(resource, data, good)
    ):
        predicate = f"is cut short, at byte {len(data):,} of {len(good):,}"
        return replace(case.finding(Damage.TRUNCATED, predicate), line=fault.line, column=fault.column)
    finding = replace(case.finding(fault.damage, fault.reason), line=fault.line, column=fault.column)
    if fault.is_read_past:
        finding.level = Severity.WARNING
        finding.impact = "Only a model reads this file, so the agent starts, but it may misread that line."
        finding.advice = f"Correct it in an editor, or run `healthd accept {case.scope.show(resource.path)}`."
    return finding


def _judge_blank(case: Case, had_content: bool) -> Finding | None:
    resource = case.resource
    if not may_be_blank(resource):
        return case.finding(Damage.EMPTY, "is empty")
    if not resource.required:
        # Nothing is known of what a program does with such a file.
        if had_content and not (resource.is_only_kept and resource.traits.is_tidied):
            return case.finding(Damage.EMPTY, "has been emptied", level=Severity.WARNING)
        is_wanted = resource.is_used_in_safe_mode and case.scope.switches.safe_mode
        return case.finding(Damage.EMPTY, "is empty") if is_wanted else None
    if resource.traits.is_a_match and not had_content and resource.role not in (Role.STATE, Role.RESOURCE):
        # It may only just have been made. An `__init__.py` stays so.
        is_code = resource.path.suffix == ".py"
        return None if is_code else case.finding(Damage.EMPTY, "is empty", level=Severity.WARNING)
    may_start_empty = (
        resource.traits.is_a_match
        or resource.role is Role.STATE
        or resource.format in _MAY_START_EMPTY
        or resource.traits.starts_empty
    )
    is_fault = had_content or not may_start_empty
    return case.finding(Damage.EMPTY, "is empty") if is_fault else None


def judge_repeats(case: Case) -> Finding | None:
    """A JSON config is valid, but a key that it has twice hides part of it from its agent."""
    resource, state = case.resource, case.state
    if resource.role is not Role.CONFIG or resource.format not in _JSON_FORMATS or resource.traits.secret:
        return None
    if resource.is_as_installed(state.sha) or case.changes:
        return None
    line, what = _noted(case) if len(state.data) >= _NOTED_FROM_BYTES else _hidden(case)
    if not what:
        return None
    message = f"The config {case.scope.show(resource.path)} has {what}. Its agent reads only the last."
    return Finding(REPEATED_KEY, message, resource.path, resource=resource, state=state, line=line)


def _noted(case: Case) -> tuple[int, str]:
    """A large file is read once for each version, by whichever process sees it first."""
    notes, place = case.scope.store.notes, (case.scope.key, _REPEATS_TOPIC, str(case.resource.path))
    note = notes.get(*place)
    if note and note["sha"] == case.state.sha:
        return note["line"], note["what"]
    line, what = _hidden(case)
    with contextlib.suppress(StoreError):
        notes.put(*place, {"sha": case.state.sha, "line": line, "what": what})
    return line, what


def _hidden(case: Case) -> tuple[int, str]:
    """The line of the first key that hides another, and the words for all of them."""
    from fallbacks.editing.json_repeats import find_repeats

    try:
        repeats = find_repeats(case.state.data, case.resource.format)
    except (ParseError, LimitError):
        return 0, ""
    if not repeats:
        return 0, ""
    named = [f"`{one.name}` twice, {one.place}" for one in repeats[:_NAMED_REPEATS]]
    more = [f"and {len(repeats) - _NAMED_REPEATS:,} more keys twice"] * (len(repeats) > _NAMED_REPEATS)
    return repeats[0].last, mask("; ".join([*named, *more]))
