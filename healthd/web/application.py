"""The WSGI application: who may ask, and how answers and errors are written."""

import functools
import json
import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any
from wsgiref.types import WSGIApplication

from bottle import Bottle, HTTPResponse, request

from healthd import SCHEMA
from healthd.errors import HealthdError, code_and_message, describe
from healthd.model.report import Report
from healthd.redact import mask
from healthd.web.arguments import read_arguments
from healthd.web.base import Access, Route
from healthd.web.metrics import CONTENT_TYPE
from healthd.web.request_context import RequestContext
from healthd.web.routes import ROUTES

_PAGE = Path(__file__).parent / "page"
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
# Any port will do, so that the page works through `ssh -L`.
_LOOPBACK = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d{1,5})?", re.IGNORECASE)
_STATUSES = {
    **dict.fromkeys(("usage", "workspace_needed"), 400),
    "unauthorized": 401,
    "forbidden": 403,
    **dict.fromkeys(("no_such_workspace", "no_such_folder", "no_such_change", "not_guarded", "no_copy"), 404),
    **dict.fromkeys(("not_ready", "store_unavailable"), 503),
}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_log = logging.getLogger(__name__)


def make_application(context: RequestContext, *, private: bool) -> WSGIApplication:
    """`private` is for the Unix socket, whose mode has let in the daemon's user alone."""
    application = Bottle(autojson=False)

    def add(method: str, path: str, access: Access, answer: Callable[[], Any]) -> None:
        def respond() -> Any:
            try:
                _check_origin()
                if not private:
                    _check_tcp_client(context, access)
                return answer()
            except HealthdError as error:
                return _error(_STATUSES.get(error.code, 409), error.code, str(error))
            except Exception as error:
                _log.error("%s %s failed: %s", method, path, describe(error), exc_info=_log.isEnabledFor(logging.DEBUG))
                return _error(500, *code_and_message(error))

        application.route(path, method, respond)

    for route in ROUTES:
        add(route.method, route.path, route.access, functools.partial(_answer, context, route))
    for file in (file for file in _PAGE.iterdir() if file.suffix in _TYPES):
        path = "/" if file.name == "index.html" else f"/ui/{file.name}"
        add("GET", path, "open", functools.partial(_file, file))
    application.default_error_handler = _unrouted
    wsgi: WSGIApplication = application
    return wsgi


def _check_origin() -> None:
    origin = request.environ.get("HTTP_ORIGIN")
    if origin is not None and origin.lower() != f"http://{request.environ.get('HTTP_HOST', '')}".lower():
        raise HealthdError("forbidden", "Requests from other sites are refused.")


def _check_tcp_client(context: RequestContext, access: Access) -> None:
    if not _LOOPBACK.fullmatch(request.environ.get("HTTP_HOST", "")):
        raise HealthdError("forbidden", "The Host header must name localhost or a loopback address.")
    scheme, _, token = request.environ.get("HTTP_AUTHORIZATION", "").partition(" ")
    if access != "open" and not (scheme.lower() == "bearer" and context.tokens.admits(token.strip())):
        message = "Send the token from `http-token` in the state directory, in the Authorization header, as a Bearer."
        raise HealthdError("unauthorized", message)
    if access == "socket":
        raise HealthdError("forbidden", "This route is served only on the Unix socket.")


def _answer(context: RequestContext, route: Route) -> Any:
    # The server has bounded the body, and put a chunked one together.
    asked = read_arguments(route.takes, request.query_string, request.environ["wsgi.input"].read())
    answer = route.handle(context, asked)
    if isinstance(answer, bytes):
        return _reply(200, answer, CONTENT_TYPE)
    if isinstance(answer, Report):
        return _json(200, answer.model_dump())
    return _json(200, answer if "openapi" in answer else {"schema": SCHEMA, **answer})


def _file(file: Path) -> Any:
    return _reply(200, file.read_bytes(), f"{_TYPES[file.suffix]}; charset=utf-8")


def _unrouted(error: Any) -> Any:
    code = {404: "no_such_route", 405: "no_such_method"}.get(error.status_code, "usage")
    reply = _error(error.status_code, code, f"{error.status_line[4:]}. /openapi.json lists the routes.")
    if allowed := error.get_header("Allow"):
        reply.set_header("Allow", allowed)
    return reply


def _error(status: int, code: str, message: str) -> Any:
    reply = _json(status, {"schema": SCHEMA, "error": {"code": code, "message": mask(message)}})
    if status == 401:
        reply.set_header("WWW-Authenticate", 'Bearer realm="healthd"')
    return reply


def _json(status: int, facts: dict[str, Any]) -> Any:
    return _reply(status, f"{json.dumps(facts)}\n".encode(), "application/json")


def _reply(status: int, body: bytes, kind: str) -> Any:
    return HTTPResponse(body, status, {**_HEADERS, "Content-Type": kind})
