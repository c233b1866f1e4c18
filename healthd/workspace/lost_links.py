"""The loss of links alone. A skill that two agents share is guarded under one name, so the other loses only a link."""

import collections
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from healthd.layouts.declarations import PreciousFolder
from healthd.model import Intent
from healthd.probes.files import exists, is_folder, is_within
from healthd.probes.git import GitError
from healthd.store import Label
from healthd.store.outline import FolderLink
from healthd.store.timeline import Tree
from healthd.workspace.lost_folders import LostFolder, in_journal
from healthd.workspace.scope import Scope


def lost_links(scope: Scope, others: Iterable[LostFolder]) -> Iterator[LostFolder]:
    spans, groups = scope.store.folder_links.in_scope(scope.key), collections.defaultdict[Path, list[FolderLink]](list)
    latest = {one.path: one for one in spans}
    taken = {path for one in others for path in one.tree.links}
    for path, span in latest.items():
        if span.batch and str(path) not in taken and not exists(path) and _was_lost(scope, span, latest.values()):
            top = [one for one in (path, *path.parents) if not exists(one)][-1]
            groups[top].append(span)
    for top, went in groups.items():
        is_ours, intent = in_journal(scope, went[0].path, went[0].at)
        if not (is_ours or is_within(scope.root, top)):
            links = {str(one.path): one.link for one in went}
            yield LostFolder(top, None, True, Tree({}, links), frozenset(), intent)


def _was_lost(scope: Scope, span: FolderLink, others: Iterable[FolderLink]) -> bool:
    def target(link: FolderLink) -> str:
        return os.path.realpath(link.path.parent / link.link)

    real, accepted = target(span), scope.store.marks.of(span.path).get(Label.ACCEPTED)
    if not any(is_within(one.path, real) for one in scope.inventory.declared(PreciousFolder)) or not is_folder(real):
        return False
    is_renamed = any(one.until is None and one.at >= (span.until or 0) and target(one) == real for one in others)
    if is_renamed or (accepted and accepted.at > span.at):
        return False
    try:
        repository = scope.repository_of(span.path)
        if repository and not scope.index_entry(span.path):
            return not repository.was_committed(span.path, None, anywhere=True)
    except GitError:
        return False
    return scope.gits_intent(str(span.path), None) is not Intent.GIT
