"""Which tree a restore of a folder is to bring back."""

import math
from collections.abc import Sequence
from pathlib import Path

from healthd.errors import HealthdError
from healthd.model.wording import spoken
from healthd.probes.files import exists, is_within
from healthd.store import Store
from healthd.store.pruning import EDITORS_SAVE_SECONDS
from healthd.store.timeline import Timeline, Tree
from healthd.workspace.lost_folders import losses_in
from healthd.workspace.scope import Scope


def is_a_folder(store: Store, path: Path) -> bool:
    """By its newest version, since it may be gone."""
    newest = store.versions.newest_under(path)
    return path.is_dir() or (newest != str(path) and bool(newest or store.folder_links.under(path)))


def held_at(scopes: Sequence[Scope], path: Path, at: float) -> list[Tree]:
    """One tree for each scope. Raises HealthdError if there was nothing."""
    timelines = [_timeline(scope, path) for scope in scopes]
    trees = [timeline.at(at) for timeline in timelines]
    if not any(tree.files or any(is_within(link, path) for link in tree.links) for tree in trees):
        first = min((one.at for timeline in timelines for one in timeline.versions), default=None)
        why = f"it first saw it at {spoken(first)}" if first and first > at else "it was gone then"
        raise HealthdError("no_copy", f"healthd has nothing of {path} as of {spoken(at)}: {why}.")
    return trees


def last_held(scopes: Sequence[Scope], path: Path) -> list[Tree]:
    """For each scope, the newest version of what is there, of what went last, and of each lost folder."""
    store = scopes[0].store
    if not (exists(path) or store.deletions.any_last_under(path) or store.status_files.daemon()):
        # It went whole, and unseen, so the history still has it as it was.
        timelines = [_timeline(scope, path) for scope in scopes]
        if all(one.until is None for timeline in timelines for one in timeline.links):
            for scope in scopes:
                scope.survey(at_a_glance=True)
            return [timeline.at(math.inf) for timeline in timelines]
    for scope in scopes:
        scope.survey()
    timelines = [_timeline(scope, path) for scope in scopes]
    latest = max(map(_latest_batch, timelines))
    trees = []
    for scope, timeline in zip(scopes, timelines, strict=True):
        earlier = [
            *(one.batch for one in timeline.deletions if one.until is None),
            *(one.batch for one in timeline.links),
        ]
        folders = losses_in(scope).folders if set(earlier) - {latest, None} else ()
        lost = {name for one in folders for name in (*one.tree.files, *one.tree.links)}
        went = {one.path for one in timeline.deletions if one.batch == latest}
        deletions = [one for one in timeline.deletions if one.path not in went and one.path not in lost]
        ended = [one for one in timeline.links if one.batch == latest or (one.batch and str(one.path) in lost)]
        links = [*(one._replace(until=None) for one in ended), *timeline.links]
        trees.append(Timeline(timeline.versions, deletions, links).at(math.inf))
    return trees


def _latest_batch(timeline: Timeline) -> float:
    """What went on another machine counts only where it left nothing."""
    imported = {path for path, one in {one.path: one for one in timeline.versions}.items() if one.is_imported}
    foreign = {one.batch for one in timeline.deletions if one.path in imported}
    since = max((one.at for one in timeline.versions if one.is_imported), default=0.0)
    batches = {one.batch for one in timeline.deletions if (one.until or math.inf) - one.at > EDITORS_SAVE_SECONDS}
    batches.update(one.batch for one in timeline.links if one.batch and one.at > since)
    if foreign and timeline.at(math.inf).files:
        batches -= foreign
    return max(batches, default=0.0)


def _timeline(scope: Scope, path: Path) -> Timeline:
    """With the links through which the path was reached."""
    store = scope.store
    links = store.folder_links.in_scope(scope.key)
    links = [one for one in links if is_within(one.path, path) or is_within(path, one.path)]
    return Timeline(store.versions.under(path, scope.key), store.deletions.under(path), links)
