"""The OpenAPI description, made from the routes themselves."""

from collections.abc import Iterable
from typing import Any

from healthd import __version__
from healthd.model.report import Report
from healthd.web.base import Route

_REF = "#/components/schemas/{model}"
_TEXT = {"type": "string"}
_ERROR = {
    "type": "object",
    "required": ["error"],
    "properties": {
        "error": {"type": "object", "required": ["code", "message"], "properties": {"code": _TEXT, "message": _TEXT}}
    },
}
_ABOUT = (
    "Served on the Unix socket `healthd.sock` in the state directory, which needs no token, and on a loopback port "
    "where the settings ask for one. The fields of a request body may be given in the query instead."
)


def describe_routes(routes: Iterable[Route]) -> dict[str, Any]:
    report = Report.model_json_schema(mode="serialization", ref_template=_REF)
    paths: dict[str, dict[str, Any]] = {}
    for route in routes:
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route)
    return {
        "openapi": "3.1.0",
        "info": {"title": "healthd", "version": __version__, "description": _ABOUT},
        "security": [{"token": []}, {}],
        "paths": paths,
        "components": {
            "schemas": {**report.pop("$defs"), "Report": report, "Error": _ERROR},
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(route: Route) -> dict[str, Any]:
    takes = route.takes.model_json_schema()
    fields, required = takes["properties"], takes.get("required", [])
    in_query = [name for name in fields if route.method == "GET" or name == "workspace"]
    in_body = {name: field for name, field in fields.items() if name not in in_query}
    operation: dict[str, Any] = {
        "operationId": route.handle.__name__.lstrip("_"),
        "summary": route.summary,
        "parameters": [
            {"name": name, "in": "query", "required": name in required, "schema": fields[name]} for name in in_query
        ],
        "responses": {
            "200": {"description": "It ran, whatever the state that it found.", "content": _content_of(route)},
            "default": {"description": "It could not run.", "content": _json(_ref("Error"))},
        },
    }
    if in_body:
        operation["requestBody"] = {"required": bool(required), "content": _json({**takes, "properties": in_body})}
    if route.access != "token":
        operation["security"] = []
    return operation


def _content_of(route: Route) -> dict[str, Any]:
    if route.gives is bytes:
        return {"text/plain": {"schema": _TEXT}}
    return _json(_ref("Report") if route.gives is Report else {"type": "object"})


def _ref(name: str) -> dict[str, Any]:
    return {"$ref": _REF.format(model=name)}


def _json(schema: dict[str, Any]) -> dict[str, Any]:
    return {"application/json": {"schema": schema}}
