"""The programs that an install runs."""

import shutil
from collections.abc import Iterator

from healthd.checks import Check
from healthd.layouts.declarations import Program
from healthd.model import Finding
from healthd.model.codes import guard
from healthd.workspace.scope import Scope


@Check("programs", "resources", applies=lambda scope: bool(scope.inventory.declared(Program)), interval=600)
def check_programs(scope: Scope) -> Iterator[Finding]:
    """The programs that an install runs are on the PATH."""
    for program in scope.inventory.declared(Program):
        if shutil.which(program.name) is None:
            message = f"`{program.name}` is not on healthd's PATH. It is needed by {program.needed_for}."
            yield Finding(guard.PROGRAM_NOT_FOUND, message)
