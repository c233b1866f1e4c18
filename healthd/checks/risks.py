"""Files that keep breaking, and warnings that a failure usually follows."""

from collections.abc import Iterator

from healthd.checks import Check
from healthd.learning.lessons import has_learned
from healthd.learning.predictions import failures_foreshadowed, files_that_keep_breaking
from healthd.model import Finding
from healthd.workspace.scope import Scope


@Check("risks", "workspace", applies=lambda scope: has_learned(scope.store), interval=300, slow=True)
def check_risks(scope: Scope) -> Iterator[Finding]:
    """No file keeps breaking, and no warning has a record of failures after it."""
    for prediction in (*files_that_keep_breaking(scope), *failures_foreshadowed(scope)):
        yield prediction.as_finding()
