"""The contract of a route."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from healthd.model.report import Report
from healthd.web import arguments
from healthd.web.request_context import RequestContext

Facts = dict[str, Any]
Access = Literal["token", "open", "socket"]
Handler = Callable[[RequestContext, Any], Report | Facts | bytes]


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    summary: str
    handle: Handler
    takes: type[arguments.Nothing]
    gives: object
    access: Access
    """Over TCP, it needs the token, needs none, or is not served."""
