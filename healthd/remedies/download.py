"""A file that no copy can bring back is fetched from the release that it was installed from."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from fallbacks.chain import Step
from healthd.download.cache import Fetched, ReleaseCache
from healthd.layouts.bmad.releases import Release
from healthd.model import Change, Damage, FileState, Finding, Kind, Proposal, evidence_in
from healthd.model.codes.files import NEED_A_COPY
from healthd.model.codes.structure import INCOMPLETE
from healthd.remedies import remedy
from healthd.workspace.scope import Scope

NAME = "download"
_AFTER_REAL_COPIES, _BEFORE_UNPROVEN_COPIES = 60, 25


@remedy({NAME: "Fetch a file from the installed release, or regenerate it from that."}, *NEED_A_COPY, INCOMPLETE)
def download(scope: Scope, finding: Finding) -> Iterator[Proposal]:
    path, state, resource = finding.path, finding.state, finding.resource
    release = evidence_in(finding, Release)
    if resource and (resource.required or finding.code.kind != Damage.EMPTY):
        release = next((one for one in scope.inventory.declared(Release) if one.supplies(resource)), None)
    if path is None or state is None or release is None:
        return
    cache = ReleaseCache.if_any(scope)
    has_source = bool(release.package or scope.settings.download.v3_source)
    has_source |= cache is not None and release.base in cache.fetched
    if not has_source and not release.archive_url:
        return
    digest = resource.digest if resource else ""

    def prepare() -> Proposal:
        from healthd.download.fetcher import fetch

        fetched = fetch(scope, release)
        change, is_generated = change_from(fetched, path, state, digest), path in release.generated
        guessed = fetched.files[path].guessed if is_generated else ()
        return replace(
            proposal,
            summary=summary_of(scope, fetched, path),
            change=change,
            steps=(Step(NAME, "used", "regenerated" if is_generated else fetched.title),),
            lost=tuple(f"the answer for {key}" for key in guessed),
            caveat=f"it has the installer's defaults for {', '.join(guessed)}" if guessed else "",
        )

    where = "your npm registry" if release.package else scope.settings.download.v3_source
    proposal = Proposal(
        NAME,
        f"Fetch {release.title} from {where or release.archive_url}, and "
        f"{'regenerate' if path in release.generated else 'restore'} {scope.show(path)} from it.",
        "The file will be as it was installed, without later changes.",
        prepare=prepare,
        why_ask="it downloads" if has_source else "it downloads an archive for which no hash is published",
        recommended=has_source,
        # With no digest to find it by, the header on an installer's copy cannot be taken off.
        fidelity=_BEFORE_UNPROVEN_COPIES if resource and resource.copies and not digest else _AFTER_REAL_COPIES,
    )
    yield proposal


def change_from(fetched: Fetched, path: Path, state: FileState, digest: str = "") -> Change:
    shipped = fetched.file(path, digest)
    return Change.write(path, state, shipped.data, FileState(Kind.FILE, mode=0o755) if shipped.executable else None)


def summary_of(scope: Scope, fetched: Fetched, path: Path) -> str:
    if path in fetched.release.generated:
        return f"{scope.show(path)} is regenerated: the installer of {fetched.title} makes it, and no archive holds it."
    return f"Fetch {scope.show(path)} from {fetched.title}."
