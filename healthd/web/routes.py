"""The routes. Each calls the use case that its command calls."""

from collections.abc import Callable
from typing import get_type_hints

from healthd.app import history
from healthd.app.accept import accept
from healthd.app.fallback import enter_safe_mode, leave_safe_mode, set_aside
from healthd.app.insights import insights
from healthd.app.recover import RecoverOptions, recover
from healthd.app.reopen import accepted_faults, reopen
from healthd.app.restore import RestoreOptions, restore
from healthd.app.status import files_with_versions, status
from healthd.app.times import moment_in
from healthd.app.undo import undo
from healthd.errors import HealthdError
from healthd.learning.samples import DISK_FREE, QUEUED, series
from healthd.model.report import Report
from healthd.model.wording import as_done
from healthd.web import arguments
from healthd.web.base import Access, Facts, Handler, Route
from healthd.web.changes import changes_in
from healthd.web.openapi import describe_routes
from healthd.web.request_context import RequestContext

ROUTES: list[Route] = []


def _route(method: str, path: str, summary: str, access: Access = "token") -> Callable[[Handler], Handler]:
    def add(handle: Handler) -> Handler:
        _, takes, gives = get_type_hints(handle).values()
        ROUTES.append(Route(method, path, summary, handle, takes, gives, access))
        return handle

    return add


@_route("GET", "/diagnose", "Run every check, as `healthd diagnose` does.")
def _diagnose(context: RequestContext, asked: arguments.Place) -> Report:
    return context.diagnose(asked)


@_route("POST", "/recover", "Apply the automatic remedies, and with `yes` the recommended ones that ask.")
def _recover(context: RequestContext, asked: arguments.Recover) -> Report:
    with context.changing(asked) as session:
        return recover(session, RecoverOptions(asked.dry_run, asked.yes, asked.only, asked.remedy, seen=asked.seen))


@_route("POST", "/fallback", "Enter safe mode.")
def _enter_safe_mode(context: RequestContext, asked: arguments.Place) -> Report:
    with context.changing(_with_home(asked)) as session:
        return enter_safe_mode(session)


@_route("DELETE", "/fallback", "Leave safe mode.")
def _leave_safe_mode(context: RequestContext, asked: arguments.Place) -> Report:
    with context.changing(_with_home(asked)) as session:
        return leave_safe_mode(session)


@_route("GET", "/fallback", "What safe mode has `set_aside`, and will put back.")
def _set_aside(context: RequestContext, asked: arguments.Place) -> Facts:
    session = context.session(_with_home(asked))
    return {"workspace": str(session.root), "set_aside": set_aside(session)}


def _with_home(asked: arguments.Place) -> arguments.Place:
    """An agent starts only if the home's files let it, so a workspace's safe mode always covers those."""
    return asked.model_copy(update={"scope": None}) if asked.scope == "workspace" else asked


@_route("POST", "/restore", "Bring back a file or folder, as `healthd restore --json` does.")
def _restore(context: RequestContext, asked: arguments.Restore) -> Facts:
    at = None if asked.at is None else moment_in(asked.at)
    # A dry run shows the edits that it would replace, and `seen` answers for them.
    force = asked.dry_run or bool(asked.seen)
    with context.changing(asked, lenient=True) as session:
        done = restore(session, asked.path, RestoreOptions(asked.version, at, force, asked.dry_run, seen=asked.seen))
    actions = [action.model_dump() for action in done.actions]
    return {"workspace": str(session.root), "actions": actions, "kept": done.kept, "lost": done.lost}


@_route("POST", "/undo", "Take back a change, as `healthd undo --json` does.")
def _undo(context: RequestContext, asked: arguments.Undo) -> Facts:
    with context.changing(asked, lenient=True) as session:
        actions = undo(session, asked.id, force=asked.force, whole=asked.whole)
    return {"workspace": str(session.root), "actions": [action.model_dump() for action in actions]}


@_route("POST", "/accept", "Declare a file's present state intended, as `healthd accept --json` does.")
def _accept(context: RequestContext, asked: arguments.Accept) -> Facts:
    if not asked.path:
        raise HealthdError("usage", "Name the file or folder to accept.")
    with context.changing(asked, lenient=True) as session:
        accepted = accept(session, asked.path, asked.seen)
    return {"workspace": str(session.root), "accepted": list(map(str, accepted))}


@_route("GET", "/accept", "The faults that were `accepted`, and can be reopened.")
def _accepted(context: RequestContext, asked: arguments.Place) -> Facts:
    session = context.session(asked)
    return {"workspace": str(session.root), "accepted": accepted_faults(session)}


@_route("DELETE", "/accept", "Reopen an accepted fault. No file changes, but the daemon may then repair it.")
def _reopen(context: RequestContext, asked: arguments.Reopen) -> Facts:
    with context.changing(asked, lenient=True) as session:
        return {"workspace": str(session.root), "reopened": str(reopen(session, asked.path))}


@_route("GET", "/files", "The guarded `files`, and deleted ones that have versions. Credentials are left out.")
def _files(context: RequestContext, asked: arguments.Place) -> Facts:
    session = context.session(asked)
    files = {one["path"]: one for guard in reversed(session.guards) for one in files_with_versions(guard.scope)}
    return {"workspace": str(session.root), "files": list(files.values())}


@_route("GET", "/report", "The daemon's latest report. No check is run.")
def _report(context: RequestContext, asked: arguments.Place) -> Report:
    return context.latest(asked)


@_route("GET", "/status", "The daemon and its workspaces, as `healthd status --json` gives them.")
def _status(context: RequestContext, _: arguments.Nothing) -> Facts:
    return status(context.daemon.store)


@_route("GET", "/history", "Changes and versions, as `healthd history --json` gives them.")
def _history(context: RequestContext, asked: arguments.History) -> Facts:
    session = context.session(asked)
    if not asked.by_act:
        return history.history(session, asked.path, asked.limit, with_edits=asked.edits)
    facts = history.history_by_act(session, asked.path, asked.limit, with_edits=asked.edits)
    for one in facts["repairs"]:
        one["told"] = one["summary"] if one["outcome"] in ("failed", "pending") else as_done(one["summary"])
    return facts


@_route(
    "GET", "/diff", "With `id`, that change's `diff`. Else `changes`, as `healthd diff --json`. Secrets are masked."
)
def _diff(context: RequestContext, asked: arguments.Diff) -> Facts:
    session = context.session(asked)
    if asked.id:
        return {"id": str(asked.id), "diff": history.diff_of_entry(session, asked.id)}
    return changes_in(session, asked)


@_route("GET", "/insights", "Remedies' records and predictions, as `healthd insights --json` gives them.")
def _insights(context: RequestContext, asked: arguments.Place) -> Facts:
    return insights(context.session(asked))


@_route("GET", "/series", "`disk_free` in bytes and `queued` memory writes, each as [Unix time, value] pairs.")
def _series(context: RequestContext, asked: arguments.Place) -> Facts:
    key = context.choose(asked).keys[0]
    return {name: series(context.daemon.store, key, name) for name in (DISK_FREE, QUEUED)}


@_route("GET", "/metrics", "Prometheus metrics, from the latest reports.")
def _metrics(context: RequestContext, _: arguments.Nothing) -> bytes:
    return context.metrics()


@_route("GET", "/healthz", "Answers while the daemon lives, with `ready` and the gravest `status` of all it guards.")
def _healthz(context: RequestContext, _: arguments.Nothing) -> Facts:
    reports = [scope.report for scope in context.daemon.scopes().values()]
    gravest = max(filter(None, reports), key=lambda report: report.exit_status, default=None)
    found = gravest.status if gravest else "healthy"
    # What has had no check yet is not known to be healthy.
    return {"ready": all(reports), "status": found if all(reports) or found != "healthy" else None}


@_route("GET", "/openapi.json", "This description.")
def _openapi(_context: RequestContext, _: arguments.Nothing) -> Facts:
    return describe_routes(ROUTES)


@_route("POST", "/ui", "Open the page's port, and give its `url`, `token` and a `ticket`.", "socket")
def _open_page(context: RequestContext, _: arguments.Nothing) -> Facts:
    return {"url": context.page_url(), "token": context.tokens.page_token, "ticket": context.tokens.new_ticket()}


@_route("POST", "/ui/token", "Trade a ticket, once, for the page's `token`.", "open")
def _redeem(context: RequestContext, asked: arguments.Ticket) -> Facts:
    if not context.tokens.redeem(asked.ticket):
        raise HealthdError("unauthorized", "This link has been used, or is too old. Run `healthd ui` again.")
    return {"token": context.tokens.page_token}
