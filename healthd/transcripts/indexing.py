"""Bring the index of transcripts up to date: in this process, or for a process that lives long, in a passing child.

The daemon would keep the memory that thousands of entries take, and parsing them would hold up its repairs.
"""

import contextlib
import os
import pickle
import subprocess
import sys

from healthd.layouts.runtime_files import Transcripts
from healthd.transcripts.index import Limits, Summary, summary_if_current, update_index
from healthd.workspace.scope import Scope


def survey_transcripts(scope: Scope) -> Summary:
    settings = scope.settings.transcripts
    limits = Limits(settings.read_mib * 2**20, settings.max_mib * 2**20)
    request = scope.store.status_files, scope.inventory.declared(Transcripts), limits
    summary = summary_if_current(*request)
    if summary is None and _is_daemon(scope):
        summary = _ask_child(pickle.dumps(request))
    return summary or update_index(*request)


def _is_daemon(scope: Scope) -> bool:
    facts = scope.store.status_files.daemon()
    # A daemon that is just starting has not posted its pid yet.
    return facts is not None and facts.get("pid") in (None, os.getpid())


def _ask_child(request: bytes) -> Summary | None:
    # -P keeps a cloned repository's own `fallbacks` or `healthd` off the path.
    command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
    with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
        done = subprocess.run(command, input=request, capture_output=True, check=False)
        summary: Summary = pickle.loads(done.stdout)
        return summary
    return None


def serve() -> None:
    os.nice(10)
    sys.stdout.buffer.write(pickle.dumps(update_index(*pickle.load(sys.stdin.buffer))))
