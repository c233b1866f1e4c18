"""Bring the index of transcripts up to date: in this process, or for a process that lives long, in a passing child.

The daemon would keep the memory that thousands of entries take, and parsing them would hold up its repairs.
"""

import contextlib
import functools
import os

from healthd.layouts.runtime_files import Transcripts
from healthd.store.status_files import StatusFiles
from healthd.system.child import call_in_child
from healthd.transcripts.index import Limits, Summary, summary_if_current, update_index
from healthd.workspace.scope import Scope


def survey_transcripts(scope: Scope) -> Summary:
    settings = scope.settings.transcripts
    limits = Limits(settings.read_mib * 2**20, settings.max_mib * 2**20)
    request = scope.store.status_files, scope.inventory.declared(Transcripts), limits
    summary = summary_if_current(*request)
    if summary is None and _is_daemon(scope):
        with contextlib.suppress(OSError):
            summary = call_in_child(functools.partial(_update_politely, *request))
    return summary or update_index(*request)


def _is_daemon(scope: Scope) -> bool:
    facts = scope.store.status_files.daemon()
    # A daemon that is just starting has not posted its pid yet.
    return facts is not None and facts.get("pid") in (None, os.getpid())


def _update_politely(status_files: StatusFiles, kinds: list[Transcripts], limits: Limits) -> Summary:
    os.nice(10)
    return update_index(status_files, kinds, limits)
