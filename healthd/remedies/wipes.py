"""A suspected wipe is taken back only on consent. What went comes back, and what is new stays."""

import json
from collections.abc import Iterator
from typing import Any

from fallbacks.chain import Candidate
from fallbacks.formats import Format, parse_or_none, parses
from fallbacks.shapes import is_cut_of
from healthd.chains.accounts import without_accounts
from healthd.chains.copies import version_from
from healthd.model import Change, Damage, Finding, Proposal, Resource, evidence_in
from healthd.redact import mask
from healthd.remedies import given, remedy
from healthd.workspace.losses import STRUCTURED, Comparison, Keys, Redaction, Suspicion, some, template_lines
from healthd.workspace.scope import Scope
from healthd.workspace.validity import fault_in, suspected_wipes


@remedy({"restore-wipe": "Bring back what a suspected wipe took, and keep what is new."}, Damage.WIPED)
def restore_wipe(scope: Scope, finding: Finding) -> Iterator[Proposal]:
    resource, state = finding.resource, finding.state
    earlier = scope.store.versions.last_good_bytes(resource.path) if resource else None
    suspicion = evidence_in(finding, Suspicion) or Suspicion()
    if resource is None or state is None or earlier is None or not suspicion.is_wipe:
        return
    redaction, shown = suspicion.redaction, scope.show(resource.path)
    # A placeholder is no value, and neither is an old one that a stale copy brought along: they must not win.
    present, lost = (redaction.restored, _not_restored(redaction)) if redaction else (state.data, ())
    if suspicion.stale_sha and (base := scope.store.versions.read(suspicion.stale_sha)):
        present, tokens = _brought_up_to_date(resource, base, earlier, present)
        lost += tokens
    good = scope.store.versions.last_good(resource.path)
    version = version_from(good) if good else "the version from before the wipe"
    merged = merged_with_earlier(scope, resource, earlier, present)
    if merged and merged.data != state.data and (merged.data == earlier or not fault_in(resource, merged.data)):
        yield Proposal(
            "restore-wipe",
            f"Bring back what {shown} has lost since {version}.",
            "The file will have what it had then, and will keep whatever is new in it.",
            Change.write(resource.path, state, merged.data),
            why_ask="it may be an edit",
            lost=tuple(dict.fromkeys((*merged.lost, *lost))),
        )
        return
    whole = without_accounts(resource, Candidate(earlier, "last_good"), state.data)
    yield Proposal(
        "roll-back",
        f"Restore {shown} to {version}.",
        "The two versions cannot be merged, so what is new will be only in the backup.",
        Change.write(resource.path, state, whole.data),
        why_ask="it discards what is new",
        lost=("whatever was written since the wipe", *whole.lost),
        caveat="whatever was written since the wipe is only in the backup",
    )


@remedy({"restore-values": "Put back the values that a redaction placeholder replaced, and no others."}, Damage.WIPED)
@given(Suspicion)
def restore_values(scope: Scope, finding: Finding, suspicion: Suspicion) -> Iterator[Proposal]:
    resource, state, redaction = finding.resource, finding.state, suspicion.redaction
    if resource is None or state is None or redaction is None or suspicion.is_wipe or redaction.restored == state.data:
        return
    acts = [f"put back the real value of {some(redaction.known)}"] * bool(redaction.known)
    acts += [f"take out the placeholder in {some(redaction.accounts)}"] * bool(redaction.accounts)
    yield Proposal(
        "restore-values",
        f"In {scope.show(resource.path)}, {', and '.join(acts)}.",
        "The rest of the file will not change.",
        Change.write(resource.path, state, redaction.restored),
        why_ask="the values may have been taken out on purpose",
        lost=_not_restored(redaction),
    )


def _not_restored(redaction: Redaction) -> tuple[str, ...]:
    return tuple(f"the account in {key}; sign in again" for key in redaction.accounts)


def _brought_up_to_date(
    resource: Resource, base: bytes, earlier: bytes, present: bytes
) -> tuple[bytes, tuple[str, ...]]:
    """With the tokens that stay as they are: one in the present file wins, even if it is the older."""
    from fallbacks.merging.documents import stale_values, with_values

    documents = [parse_or_none(data, resource.format) for data in (base, earlier, present)]
    stale = [edit for edit in stale_values(*documents) if edit[0] and edit[0][0] not in resource.traits.account_keys]
    tokens = [edit for edit in stale if _is_a_token(*edit)]
    lost = tuple(f"the newer value of {'.'.join(map(str, keys))}, which is in the history" for keys, _ in tokens)
    return with_values(present, resource.format, [edit for edit in stale if edit not in tokens]), lost


def _is_a_token(keys: Keys, value: Any) -> bool:
    pair = json.dumps({str(keys[-1]): value}, default=str)
    return isinstance(value, str) and mask(pair) != pair


def merged_with_earlier(scope: Scope, resource: Resource, earlier: bytes, present: bytes) -> Candidate | None:
    from fallbacks.merging.documents import merge_documents
    from fallbacks.merging.lines import merge_entries, merge_lines, merge_markdown
    from fallbacks.salvaging import merge_cut

    format, accounts = resource.format, resource.traits.account_keys
    if is_cut_of(present, earlier):
        return without_accounts(resource, Candidate(earlier, "last_good"), present)
    if format is Format.BINARY:
        return None
    if _ends_in_a_cut_line(earlier, present) and format in (Format.TOML, Format.YAML):
        salvaged = merge_cut(present, format, earlier, never_restore=accounts)
        return Candidate(salvaged.data, "last_good", lost=salvaged.lost)
    if comparison := Comparison.of(resource, earlier, present):
        if not (parses(earlier, format) and parses(present, format)):
            # Only its owner reads one of them, so no editor can join them.
            return None
        left_out = [key for key in accounts if key in comparison.earlier and key not in comparison.present]
        lost = tuple(f"the account in {key}; sign in again" for key in left_out)
        merged = Candidate(merge_documents(earlier, present, format, accounts), "last_good", lost=lost)
        return without_accounts(resource, merged, present) if any("." in key for key in accounts) else merged
    if _ends_in_a_cut_line(earlier, present):
        present = present[: present.rfind(b"\n") + 1]
    if separator := resource.traits.entry_separator:
        return Candidate(merge_entries(earlier, present, separator), "last_good")
    if format in STRUCTURED or format in (Format.JSONL, Format.CSV):
        return Candidate(merge_lines(earlier, present), "last_good")
    return Candidate(merge_markdown(earlier, present, _template(scope, resource, present)), "last_good")


def _ends_in_a_cut_line(earlier: bytes, present: bytes) -> bool:
    before, _, last = present.rpartition(b"\n")
    tail = b"\n" + before.rpartition(b"\n")[2] + b"\n" + last
    at = (b"\n" + earlier).find(tail) if before and last.strip() else -1
    return at >= 0 and earlier[at + len(tail) - 1 :][:1] not in (b"", b"\r", b"\n")


def _template(scope: Scope, resource: Resource, present: bytes) -> list[str]:
    """The lines of the blank template that took the file's place, as it was before anything was added to it."""
    template, versions = resource.traits.blank_template, scope.store.versions
    if template is None:
        return []
    history = versions.of(resource.path)
    since = next((version.seen_at for version in history if version.good), 0)
    first = list(suspected_wipes(scope, resource, history, since))[-1:]
    as_wiped = [versions.read(version.sha) or b"" for version in first]
    return [line for data in (*as_wiped, present) for line in template_lines(template, data)]
