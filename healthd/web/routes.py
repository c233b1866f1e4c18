"""The routes. Each calls the use case that its command calls."""

from collections.abc import Callable
from typing import get_type_hints

from healthd.app import history
from healthd.app.accept import accept
from healthd.app.fallback import enter_safe_mode, leave_safe_mode
from healthd.app.history import diff_of_entry
from healthd.app.insights import insights
from healthd.app.recover import RecoverOptions, recover
from healthd.app.status import status
from healthd.app.undo import undo
from healthd.errors import HealthdError
from healthd.learning.samples import DISK_FREE, QUEUED, series
from healthd.model.report import Report
from healthd.web import arguments
from healthd.web.base import Access, Facts, Handler, Route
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
    return context.diagnose(context.choose(asked.workspace))


@_route("POST", "/recover", "Apply the automatic remedies, and with `yes` the recommended ones that ask.")
def _recover(context: RequestContext, asked: arguments.Recover) -> Report:
    with context.changing(asked.workspace) as session:
        return recover(session, RecoverOptions(asked.dry_run, asked.yes, asked.only, asked.remedy, seen=asked.seen))


@_route("POST", "/fallback", "Enter safe mode.")
def _enter_safe_mode(context: RequestContext, asked: arguments.Place) -> Report:
    with context.changing(asked.workspace) as session:
        return enter_safe_mode(session)


@_route("DELETE", "/fallback", "Leave safe mode.")
def _leave_safe_mode(context: RequestContext, asked: arguments.Place) -> Report:
    with context.changing(asked.workspace) as session:
        return leave_safe_mode(session)


@_route("POST", "/undo", "Take back a change, as `healthd undo --json` does.")
def _undo(context: RequestContext, asked: arguments.Undo) -> Facts:
    with context.changing(asked.workspace, lenient=True) as session:
        actions = undo(session, asked.id, force=asked.force)
    return {"workspace": str(session.root), "actions": [action.model_dump() for action in actions]}


@_route("POST", "/accept", "Declare a file's present state intended, as `healthd accept --json` does.")
def _accept(context: RequestContext, asked: arguments.Accept) -> Facts:
    if not asked.path:
        raise HealthdError("usage", "Name the file or folder to accept.")
    with context.changing(asked.workspace, lenient=True) as session:
        accepted = accept(session, asked.path, asked.seen)
    return {"workspace": str(session.root), "accepted": list(map(str, accepted))}


@_route("GET", "/report", "The daemon's latest report. No check is run.")
def _report(context: RequestContext, asked: arguments.Place) -> Report:
    return context.latest(context.choose(asked.workspace))


@_route("GET", "/status", "The daemon and its workspaces, as `healthd status --json` gives them.")
def _status(context: RequestContext, _: arguments.Nothing) -> Facts:
    return status(context.daemon.store)


@_route("GET", "/history", "Changes and versions, as `healthd history --json` gives them.")
def _history(context: RequestContext, asked: arguments.History) -> Facts:
    session = context.session(context.choose(asked.workspace))
    return history.history(session, asked.path, asked.limit, with_edits=asked.edits)


@_route("GET", "/diff", "A change as a unified diff, in `diff`, with secrets masked.")
def _diff(context: RequestContext, asked: arguments.Diff) -> Facts:
    return {"id": str(asked.id), "diff": diff_of_entry(context.session(context.choose(asked.workspace)), asked.id)}


@_route("GET", "/insights", "Remedies' records and predictions, as `healthd insights --json` gives them.")
def _insights(context: RequestContext, asked: arguments.Place) -> Facts:
    return insights(context.session(context.choose(asked.workspace)))


@_route("GET", "/series", "`disk_free` in bytes and `queued` memory writes, each as [Unix time, value] pairs.")
def _series(context: RequestContext, asked: arguments.Place) -> Facts:
    root = context.choose(asked.workspace)
    return {name: series(context.daemon.store, root, name) for name in (DISK_FREE, QUEUED)}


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
