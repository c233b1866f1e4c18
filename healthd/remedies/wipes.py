"""A suspected wipe is taken back only on consent. What went comes back, and what is new stays."""

from collections.abc import Iterator

from fallbacks.chain import Candidate
from fallbacks.formats import Format
from fallbacks.shapes import is_cut_of
from healthd.chains.accounts import without_accounts
from healthd.model import Change, Damage, Finding, Proposal, Resource
from healthd.remedies import remedy
from healthd.workspace.losses import STRUCTURED, Comparison, template_lines
from healthd.workspace.scope import Scope
from healthd.workspace.validity import fault_in, suspected_wipes


@remedy({"restore-wipe": "Bring back what a suspected wipe took, and keep what is new."}, Damage.WIPED)
def restore_wipe(scope: Scope, finding: Finding) -> Iterator[Proposal]:
    resource, state = finding.resource, finding.state
    earlier = scope.store.versions.last_good_bytes(resource.path) if resource else None
    if resource is None or state is None or earlier is None:
        return
    shown, merged = scope.show(resource.path), _merged(scope, resource, earlier, state.data)
    if merged and merged.data != state.data and (merged.data == earlier or not fault_in(resource, merged.data)):
        yield Proposal(
            "restore-wipe",
            f"Bring back what went from {shown}.",
            "The file has what it had before, and whatever is new in it.",
            Change.write(resource.path, state, merged.data),
            why_ask="it may be an edit",
            lost=merged.lost,
        )
        return
    whole = without_accounts(resource, Candidate(earlier, "last_good"), state.data)
    yield Proposal(
        "roll-back",
        f"Put back {shown} as it was before the wipe.",
        "The file is as it was. The two versions cannot be merged, so what is new is only in the backup.",
        Change.write(resource.path, state, whole.data),
        why_ask="it discards what is new",
        lost=("whatever was written since the wipe", *whole.lost),
        caveat="whatever was written since the wipe is only in the backup",
    )


def _merged(scope: Scope, resource: Resource, earlier: bytes, present: bytes) -> Candidate | None:
    from fallbacks.merging.documents import merge_documents
    from fallbacks.merging.lines import merge_lines, merge_markdown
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
        left_out = [key for key in accounts if key in comparison.earlier and key not in comparison.present]
        lost = tuple(f"the account in {key}; sign in again" for key in left_out)
        return Candidate(merge_documents(earlier, present, format, accounts), "last_good", lost=lost)
    if _ends_in_a_cut_line(earlier, present):
        present = present[: present.rfind(b"\n") + 1]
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
