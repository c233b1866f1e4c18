"""The check `folders`."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from healthd.checks import Check
from healthd.model import MISSING, Finding, FindingWith, Subject
from healthd.model.codes.folders import FOLDER_LOST
from healthd.store import Label, StoreError
from healthd.workspace.lost_folders import LostFolder, losses_in
from healthd.workspace.scope import Scope


@Check("folders", "resources", applies=lambda scope: bool(losses_in(scope).folders), after_change=True)
def check_folders(scope: Scope) -> Iterator[Finding]:
    """No agent's folder, skill or memory folder has gone."""
    losses = losses_in(scope)
    # Files that were seen going one by one would else be let go within the hour.
    with contextlib.suppress(StoreError):
        marks = scope.store.marks.in_scope(scope.key)
        if spare := [path for path, of_path in marks.items() if Label.SPARE in of_path and path in losses.files]:
            with scope.store.db.transaction():
                for path in spare:
                    scope.store.marks.clear(Path(path), Label.SPARE)
    for lost in losses.folders:
        yield _finding(scope, lost)


def _finding(scope: Scope, lost: LostFolder) -> Finding:
    from healthd.workspace.own_words import agent_of, is_a_skill, summed_up, words_for

    shown, agent, declared = scope.show(lost.path), agent_of(scope, lost.path), lost.declared
    is_skill = declared is not None and is_a_skill(declared)
    fate = "were moved aside" if lost.set_aside else "were deleted" if lost.is_gone else "have lost their files"
    noun, name = ("skill", lost.path.name) if is_skill else ("folder", "")
    if declared and not is_skill:
        impact = declared.impact
    else:
        words = [words_for(scope, one) for one in filter(None, map(scope.inventory.resources.get, lost.tree.files))]
        held, agents = summed_up(words), {one.agent for one in words}
        agent = agent or (agents.pop() if len(agents) == 1 else "")
        impact = held and f"{agent or 'The agent'} will start without {held}."
    return FindingWith(
        FOLDER_LOST,
        _message(scope, lost, is_skill),
        lost.path,
        state=MISSING,
        intent=lost.intent,
        impact=impact or (declared.impact if declared else ""),
        subject=Subject(noun, name, shown, fate, agent, is_lost=True, is_folder=True),
        evidence=lost,
    )


def _message(scope: Scope, lost: LostFolder, is_skill: bool) -> str:
    shown = scope.show(lost.path)
    if link := lost.tree.links.get(str(lost.path)):
        return f"The link {shown}, to {link}, was deleted."
    title, place = (lost.declared.title, f", in {shown}") if lost.declared else (f"The folder {shown}", "")
    if lost.set_aside:
        return f"{title} was moved to {scope.show(lost.set_aside)}, where it is not read ({lost.size}{place})."
    if is_skill and lost.is_gone:
        return f"{title} was deleted ({lost.size}). It was in {shown}."
    return f"{title} was deleted ({lost.size}{place})." if lost.is_gone else f"{title} has lost {lost.size}{place}."
