"""State that was saved elsewhere goes back to its own file."""

from healthd.model.codes import state_redirect as codes
from healthd.remedies.base import Remedy, given
from healthd.state_redirect.redirects import MOVE_BACK, Redirect
from healthd.state_redirect.returning import propose_return

REMEDY = Remedy(
    {MOVE_BACK: "Move state that was saved elsewhere back, merged, or else beside its own file."},
    (codes.ELSEWHERE.name, codes.MEMORY_ONLY.name),
    given(Redirect, propose_return),
)
