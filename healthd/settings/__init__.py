"""Read and check the user's settings, and overlay them with a workspace's `healthd.toml`."""

import os
import stat
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from fallbacks.formats import Format, LimitError, ParseError, decode_text, parse
from healthd.errors import HealthdError, describe
from healthd.model.validation import problems_in
from healthd.settings.tables import HttpRequests, Settings, SettingsFile, Table
from healthd.system import places

__all__ = ["FILE_NAME", "Settings", "load_settings"]

FILE_NAME = "healthd.toml"
_MAX_BYTES = 2**20
_STRICTNESS = {"auto": 0, "ask": 1, "never": 2}


def load_settings(root: Path | None = None, fault_in: Callable[[Settings], str] = lambda _: "") -> Settings:
    """The settings for the workspace at `root`, or the user's alone. Raises HealthdError if a file is bad.

    `fault_in` says what else is wrong with one file's settings, if anything.
    """
    user_file = Path(places.user_settings_file())
    user = _read(user_file)
    settings = _validate(user, user_file, fault_in)
    if root is None:
        return settings
    # In the user's own file, `[[files]]` and `[services]` are the home's.
    user.pop("files", None)
    user.pop("services", None)
    own = _read(root / FILE_NAME)
    _validate(own, root / FILE_NAME, fault_in)
    refused = _drop_what_widens(own, user)
    _drop_replaced_requests(own, user)
    return _validate(_overlay(user, own), root / FILE_NAME, fault_in, refused)


def _read(path: Path) -> dict[str, Any]:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode) or status.st_size > _MAX_BYTES:
            raise HealthdError("bad_settings", f"{path} is not a plain file of at most 1 MiB.")
        table: dict[str, Any] = parse(decode_text(path.read_bytes()).encode(), Format.TOML)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise HealthdError("bad_settings", f"Cannot read the settings: {describe(error)}.") from None
    except (ParseError, LimitError) as error:
        raise HealthdError("bad_settings", f"{path} is not valid TOML: {error}.") from None
    return table


def _validate(
    table: dict[str, Any], path: Path, fault_in: Callable[[Settings], str], refused: tuple[str, ...] = ()
) -> Settings:
    try:
        given = dict(SettingsFile.model_validate(table)) if table else {}
    except ValidationError as error:
        raise HealthdError("bad_settings", f"{path} is invalid: {problems_in(error, 'setting')}.") from None
    settings = Settings.defaults().model_copy(update={**given, "refused": refused})
    if fault := fault_in(settings):
        raise HealthdError("bad_settings", f"{path} is invalid: {fault}.")
    return settings


def _drop_what_widens(own: dict[str, Any], user: dict[str, Any]) -> tuple[str, ...]:
    user_only = [key for key, table in Settings.defaults() if isinstance(table, Table) and table.user_only]
    refused = [f"[{key}]" for key in user_only if own.pop(key, None)]
    for name, consent in list(own.get("remedies", {}).items()):
        if _STRICTNESS[consent] < _STRICTNESS[user.get("remedies", {}).get(name, "ask")]:
            del own["remedies"][name]
            refused.append(f'remedies.{name} = "{consent}"')
    return tuple(refused)


def _drop_replaced_requests(own: dict[str, Any], user: dict[str, Any]) -> None:
    """Two requests that were merged would make one that nobody wrote."""
    theirs = user.get("memory", {}).get("servers", {})
    for name, server in own.get("memory", {}).get("servers", {}).items():
        for request in server.keys() & HttpRequests.model_fields.keys():
            theirs.get(name, {}).pop(request, None)


def _overlay(below: Any, above: Any) -> Any:
    if isinstance(below, dict) and isinstance(above, dict):
        return {**below, **{key: _overlay(below.get(key), value) for key, value in above.items()}}
    # Lists add up, so that a workspace cannot put back under guard what its user ignores.
    return below + above if isinstance(below, list) and isinstance(above, list) else above
