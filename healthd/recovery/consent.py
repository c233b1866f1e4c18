"""Consent is for the bytes that were shown. A fingerprint ties an answer to them, on every surface."""

from collections.abc import Iterable
from dataclasses import dataclass

from healthd.model import Change, Finding, Proposal, sha_of
from healthd.probes.files import is_folder, signature


@dataclass(frozen=True)
class Question:
    """What a person is shown before they consent."""

    finding: Finding
    proposal: Proposal
    why: str
    fingerprint: str

    @classmethod
    def about(cls, finding: Finding, proposal: Proposal, why: str) -> "Question":
        return cls(finding, proposal, why, fingerprint_of(finding, proposal))

    @property
    def sentences(self) -> list[str]:
        """The fault, the remedy, what it would lose, and why healthd asks."""
        proposal = self.proposal
        lost = [f"Would lose: {'; '.join(proposal.lost)}."] if proposal.lost else []
        why = [f"healthd asks because {self.why}."] if self.why else []
        return [self.finding.message, f"{proposal.summary} {proposal.expected}", *lost, *why]


def fingerprint_of(finding: Finding, proposal: Proposal | None = None) -> str:
    """Changes with the finding's file, and with what the proposal would write."""
    facts: list[object] = [finding.code.name, finding.path, (proposal and proposal.acts_on) or _content_of(finding)]
    if proposal:
        facts += [proposal.names, proposal.summary, proposal.lost, *map(_both_sides, proposal.changes)]
    return sha_of(ascii(facts).encode())[:24]


def fingerprint_of_plan(proposals: Iterable[Proposal]) -> str:
    """For a restore, which treats no finding. Its summary is left out, since that names a time as of now."""
    facts = sorted(ascii(fact) for one in proposals for fact in (*one.lost, *map(_both_sides, one.changes)))
    return sha_of(ascii(facts).encode())[:24]


def _content_of(finding: Finding) -> object:
    if finding.state:
        return finding.state.fingerprint
    # Credentials and transcripts are not held in memory.
    return signature(finding.path) if finding.path and not is_folder(finding.path) else None


def _both_sides(change: Change) -> object:
    before, after = change.before, change.after
    # A fresh state names its backup, whose name is new each time.
    names_backup = change.backup is not None and change.backup.name.encode() in after.data
    return change.target, before.fingerprint, before.mode, after.mode, after.owner, names_backup or after.fingerprint
