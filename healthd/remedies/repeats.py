"""A key that hides its twin is joined with it, on consent."""

from collections.abc import Iterator

from healthd.model import Change, Finding, Proposal
from healthd.model.codes.files import REPEATED_KEY
from healthd.remedies import remedy
from healthd.workspace.losses import some
from healthd.workspace.scope import Scope
from healthd.workspace.validity import fault_in


@remedy({"join-keys": "Join a key that a JSON config has twice, keeping what both hold."}, REPEATED_KEY)
def join_keys(scope: Scope, finding: Finding) -> Iterator[Proposal]:
    from fallbacks.editing import EditError
    from fallbacks.editing.json_repeats import join_repeats

    resource, state = finding.resource, finding.state
    if resource is None or state is None:
        return
    try:
        joined = join_repeats(state.data, resource.format)
    except EditError:
        return
    if fault_in(resource, joined.data):
        return
    names = some([f"`{one.name}`" for one in joined.repeats])
    lost = [f"the earlier value of `{one.name}` (line {one.first})" for one in joined.conflicts]
    kept = (
        f"Where they conflict, the later value will stay, so the file will lose {some(lost)}."
        if lost
        else "Nothing will be lost."
    )
    yield Proposal(
        "join-keys",
        f"Join what {scope.show(resource.path)} has twice: {names}.",
        f"The agent will read what both hold. {kept}",
        Change.write(resource.path, state, joined.data),
        why_ask="settings that the agent has been ignoring would take effect",
        lost=tuple(lost),
        caveat=f"this was lost: {some(lost)}" if lost else "",
    )
