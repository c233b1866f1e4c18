"""The places where a real copy of a file may be."""

import functools
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from fallbacks.chain import Candidate
from fallbacks.configs import PARENT_LEVELS, is_users_own
from fallbacks.files import backups_beside, neighbours
from fallbacks.matching import spelling_variant
from healthd.chains.accounts import without_accounts
from healthd.chains.newer_work import INDEX_NOTE, NewerWork, Work
from healthd.model import Kind, Resource, sha_of
from healthd.model.wording import spoken
from healthd.probes import globs
from healthd.probes.files import is_within, modified_ns, read_state
from healthd.store import Version
from healthd.workspace.intent import Link, former_links
from healthd.workspace.scope import Scope
from healthd.workspace.validity import accepted_suspects

VERSION_FROM = "the version from"
_HEADER_LINES = 10
_SINCE = "whatever changed in later versions, which `healthd history` lists"


class Copies:
    """Each method that yields candidates is one source of a chain."""

    def __init__(self, scope: Scope, resource: Resource) -> None:
        self._scope = scope
        self._resource = resource
        self._path = resource.path
        self._repository = scope.repository_of(resource.path)
        self.good = scope.store.versions.last_good(resource.path)

    @functools.cached_property
    def removed_link(self) -> Link | None:
        """The link, to the file or to a folder above it, that is all that went."""
        newest = self._suspect or self.good
        links = former_links(self._scope.store, self._scope.key, newest) if newest else []
        return next((link for link in links if not os.path.lexists(link.path)), None)

    def newer_work(self, candidate: Candidate) -> list[Work]:
        """The newer work that a restore from this candidate leaves out."""
        if candidate.origin and candidate.source == "last_good":
            return []
        backups = self._read(sorted(self._backups(), key=modified_ns, reverse=True), "sibling")
        return NewerWork(self._scope, self._resource, candidate).find(backups)

    def last_good(self) -> Iterator[Candidate]:
        """The newest version that its owner accepts comes first, even one under suspicion."""
        versions = self._scope.store.versions
        if (link := self.removed_link) and (state := read_state(link.file)).kind is Kind.FILE:
            yield Candidate(state.data, "last_good", link.file, note=f"the link to {link.text}")
        if self._suspect and (data := versions.read(self._suspect.sha)) is not None:
            note = f"{version_from(self._suspect)}, which is its newest but is under suspicion"
            yield self._signed_out(Candidate(data, "last_good", note=note))
        if self.good and (data := versions.read(self.good.sha)) is not None:
            yield self._signed_out(Candidate(data, "last_good", note=version_from(self.good)))
        # Under a new schema, or a new release of its agent, the last good copy may be none, and an earlier one good.
        rules, acceptance = self._resource.rules, self._resource.traits.acceptance
        last = f"the last that {f'{acceptance.agent} accepts' if acceptance else 'passes its schema'}"
        for version in versions.of(self._path) if rules or acceptance else ():
            if version.good and self.good and version.id != self.good.id and (data := versions.read(version.sha)):
                note = f"{version_from(version)}, {last}"
                yield self._signed_out(Candidate(data, "last_good", lost=(_SINCE,), note=note))

    def newest(self) -> Iterator[Candidate]:
        """All of the history, whatever its owner made of it."""
        versions = self._scope.store.versions
        for version in sorted(versions.of(self._path), key=lambda version: -version.seen_at):
            if data := versions.read(version.sha):
                yield self._signed_out(Candidate(data, "last_good", note=version_from(version)))

    def newer_in_git(self) -> Iterator[Candidate]:
        """The index's copy, if the index has moved on since ours was taken."""
        entry = self._scope.index_entry(self._path)
        newest = self._suspect or self.good
        # Where `git reset` moved the index, it left the file as it was.
        if entry and newest and entry.oid != newest.git_oid and not entry.is_without_file:
            yield from self._in_index()

    def git(self) -> Iterator[Candidate]:
        yield from self._in_index()
        if self._repository and not (self.good and self.good.link) and not os.path.islink(self._path):
            for data in self._repository.committed_copies(self._path):
                yield self._signed_out(Candidate(data, "git", note="an earlier commit"))

    def sibling(self) -> Iterator[Candidate]:
        beside = self._backups()
        digest = self._resource.digest
        for candidate in self._read([*beside, *self._resource.copies], "sibling") if digest else ():
            yield from _as_installed(candidate, digest)
        # An installer's copy may have been altered, so where there is a digest only that can vouch for it.
        unproven = beside if digest else [*beside, *self._resource.copies]
        yield from self._read(sorted(unproven, key=modified_ns, reverse=True), "sibling")

    def alias(self) -> Iterator[Candidate]:
        folders = dict.fromkeys([self._path.parent, self._scope.root])
        return self._read((folder / name for folder in folders for name in self._resource.traits.other_names), "alias")

    def parent(self) -> Iterator[Candidate]:
        root, resource = self._scope.root, self._resource
        if not resource.required or self._scope.is_home or not is_within(self._path, root):
            return
        names = [
            self._path.relative_to(root),
            *([Path(self._path.name)] if resource.traits.other_names else []),
            *(self._path.relative_to(root).with_name(name) for name in resource.traits.other_names),
        ]
        # A file of the same name is the same config only for a layout that says so, or the user's own agent.
        if resource.traits.minimal or resource.traits.is_listed:
            for folder in (root, *root.parents[:PARENT_LEVELS]):
                for path in (folder / name for name in names if folder / name != self._path):
                    state = read_state(path, follow=False)
                    if state.kind is Kind.FILE and state.owner and is_users_own(state.owner[0], root):
                        yield Candidate(state.data, "parent", path, note=str(path))

    def worktree(self) -> Iterator[Candidate]:
        repository = self._repository
        if repository and repository.main_worktree != repository.top:
            path = repository.main_worktree / repository.relative(self._path)
            if (state := read_state(path, follow=False)).kind is Kind.FILE:
                yield Candidate(state.data, "worktree", path, note=f"the main worktree's {path}")

    def similar(self) -> Iterator[Candidate]:
        guarded = self._scope.inventory.resources
        # A file that something names has a role of its own.
        free = [path for path in neighbours(self._path) if not (str(path) in guarded and guarded[str(path)].required)]
        if name := spelling_variant(self._path.name, (path.name for path in free)):
            yield from self._read([self._path.with_name(name)], "similar")

    @functools.cached_property
    def _suspect(self) -> Version | None:
        store, since = self._scope.store, self.good.seen_at if self.good else 0
        return next(accepted_suspects(self._scope, self._resource, store.versions.of(self._path), since), None)

    def _backups(self) -> list[Path]:
        return list(dict.fromkeys([*backups_beside(self._path), *own_backups(self._resource)]))

    def _in_index(self) -> Iterator[Candidate]:
        repository = self._repository
        entry = self._scope.index_entry(self._path)
        if repository is None or entry is None or entry.unmerged or entry.is_link:
            return
        if (data := repository.checked_out(entry.oid, self._path)) is not None:
            yield self._signed_out(Candidate(data, "git", note=INDEX_NOTE))

    def _read(self, paths: Iterable[Path], source: str) -> Iterator[Candidate]:
        for path in paths:
            if self._scope.may_copy(os.path.realpath(path)) and (state := read_state(path)).kind is Kind.FILE:
                yield self._signed_out(Candidate(state.data, source, path, note=self._scope.show(path)))

    def _signed_out(self, candidate: Candidate) -> Candidate:
        present = read_state(self._path).data if self._resource.traits.account_keys else b""
        return without_accounts(self._resource, candidate, present)


def version_from(version: Version) -> str:
    return f"{VERSION_FROM} {spoken(version.seen_at)}"


def _as_installed(candidate: Candidate, digest: str) -> Iterator[Candidate]:
    """The candidate without the header that an installer put on it, if the rest has the manifest's hash."""
    data = candidate.data
    for _ in range(_HEADER_LINES):
        # A checkout may have converted the line ends.
        if any(sha_of(one).startswith(digest) for one in (data, data.replace(b"\r\n", b"\n"))):
            yield candidate if data is candidate.data else replace(candidate, data=data, origin=None)
            return
        data = data.partition(b"\n")[2]


def own_backups(resource: Resource) -> list[Path]:
    """The copies that an agent keeps of its own config, newest first."""
    folder = str(resource.path.parent)
    found = {path for one in resource.traits.backups for path in globs.find(folder, one.split("/"), lambda *_: None)}
    return sorted(map(Path, sorted(found, reverse=True)), key=modified_ns, reverse=True)
