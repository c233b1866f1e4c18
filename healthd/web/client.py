"""Ask the running daemon something, over its Unix socket."""

import http.client
import json
from pathlib import Path
from typing import Any

from healthd.errors import HealthdError, describe
from healthd.web.sockets import connect_to, socket_path

_ANSWER_SECONDS = 20


def ask_daemon(home: Path, method: str, route: str) -> dict[str, Any]:
    connection = http.client.HTTPConnection("localhost")
    try:
        connection.sock = connect_to(socket_path(home), _ANSWER_SECONDS)
        connection.request(method, route)
        answer: dict[str, Any] = json.load(connection.getresponse())
    except (FileNotFoundError, ConnectionRefusedError):
        message = "The daemon is not running. Start it with `healthd run`, or `healthd service install`."
        raise HealthdError("not_running", message) from None
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise HealthdError("no_answer", f"The daemon did not answer: {describe(error)}.") from None
    finally:
        connection.close()
    if "error" in answer:
        raise HealthdError(answer["error"]["code"], answer["error"]["message"])
    return answer
