"""OpenClaw's gateways: one for each state folder, with the unit and the lock that tell of it.

A gateway that refuses its config exits with status 78, after which systemd never restarts it. One that is stopped
cleanly removes its lock, but one whose terminal was closed leaves it, and so counts as dead.
"""

import contextlib
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from fallbacks.formats import Format
from healthd.agents.openclaw.places import main_config, own_folder, own_home, profile_suffix
from healthd.documents import at, parsed, text_at
from healthd.layouts.services import Holder, Service, ServiceFinder, Unit
from healthd.layouts.survey import absolute
from healthd.probes.files import modified_ns, read_state
from healthd.system import places

if TYPE_CHECKING:
    from healthd.probes.units import Definition

_DEFAULT_PORT = 18789
_BAD_CONFIG = 78
_LARGEST_LOCK = 2**16
_SYSTEM_FOLDERS = (Path("/etc/systemd/system"), Path("/Library/LaunchDaemons"))
# ai.openclaw.node and ai.openclaw.mac are other programs.
_UNIT = r"openclaw-gateway(?:-([\w-]+))?\.service|ai\.openclaw\.(?:gateway|(?!node\.|mac\.)([\w-]+))\.plist"


def _gateways(home: Path, even_idle: bool) -> Iterator[Service]:
    profiles = {own_folder(home): profile_suffix()[1:]} if os.path.isdir(own_folder(home)) else {}
    for name in _names_in(own_home(home)):
        if name.startswith(".openclaw-"):
            profiles[own_home(home) / name] = name.removeprefix(".openclaw-")
    if not profiles:
        return
    found = {service.key: service for service in _installed(home)}
    for folder, profile in profiles.items():
        if str(folder) not in found and (even_idle or os.path.exists(_lock_in(folder))):
            is_main = folder == own_folder(home)
            config = main_config(home) if is_main else folder / "openclaw.json"
            service = _gateway(
                folder, config, profile, _port(os.environ.get("OPENCLAW_GATEWAY_PORT")) if is_main else None
            )
            if even_idle or service.holder:
                found[service.key] = service
    yield from found.values()


def _installed(home: Path) -> Iterator[Service]:
    """A user's own units come last, and so win."""
    own = [base / "systemd/user" for base in (Path(places.user_settings_file()).parents[1], home / ".config")]
    for folder in dict.fromkeys([*_SYSTEM_FOLDERS, *own, home / "Library/LaunchAgents"]):
        for name in _names_in(folder):
            if "openclaw" in name and (named := re.fullmatch(_UNIT, name)):
                from healthd.probes.access import name_of
                from healthd.probes.units import definition_in

                unit = Unit(folder / name, is_system=folder in _SYSTEM_FOLDERS)
                definition = definition_in(unit.file, home)
                if not unit.is_system or (definition.user or "0") in (name_of(os.getuid()), str(os.getuid())):
                    yield _of_unit(home, unit, definition, named[1] or named[2] or "")


def _of_unit(home: Path, unit: Unit, definition: "Definition", profile: str) -> Service:
    from healthd.probes.units import variables_in

    words, variables = definition.words, dict(definition.variables)
    # Under launchd, a wrapper reads them from a file.
    for word in words:
        if "/service-env/" in word and word.endswith(".env"):
            variables |= variables_in(Path(word))
    profile = _option(words, "--profile") or variables.get("OPENCLAW_PROFILE") or profile
    profile = "" if profile.lower() == "default" else profile
    home = _moved(variables, "OPENCLAW_HOME", home) or home
    folder = _moved(variables, "OPENCLAW_STATE_DIR", home) or home / f".openclaw-{profile}".rstrip("-")
    config = _moved(variables, "OPENCLAW_CONFIG_PATH", home) or folder / "openclaw.json"
    port = _port(_option(words, "--port")) or _port(variables.get("OPENCLAW_GATEWAY_PORT"))
    return _gateway(folder, config, profile, port)._replace(unit=unit, source=unit.file)


def _gateway(folder: Path, config: Path, profile: str, port: int | None) -> Service:
    lock = _lock_in(folder)
    holder = _holder(lock, folder)
    port = (
        (holder and holder.port)
        or port
        or _port(at(parsed(read_state(config).data, Format.JSON5), "gateway", "port"))
        or _default_port(profile)
    )
    return Service(
        key=str(folder),
        title=f"OpenClaw's gateway for the profile {profile}" if profile else "OpenClaw's gateway",
        source=lock,
        url=f"http://127.0.0.1:{port}/healthz",
        startup_path="/startupz",
        lock=lock,
        holder=holder,
        start_stamp=folder / "tmp/agent-cli/openclaw",
        config=config,
        config_status=_BAD_CONFIG,
        config_check=f"openclaw {f'--profile {profile} ' if profile else ''}config validate",
    )


def _lock_in(folder: Path) -> Path:
    return folder / f"tmp/openclaw-{os.getuid()}/gateway.state.lock"


def _holder(lock: Path, folder: Path) -> Holder | None:
    said = parsed(read_state(lock, limit=_LARGEST_LOCK).data, Format.JSON)
    # Its doctor takes the same lock, in another role.
    if not at(said, "pid") or text_at(said, "role") not in ("", "gateway"):
        return None
    is_elsewhere = os.path.realpath(text_at(said, "stateDir").replace("\0", "") or folder) != os.path.realpath(folder)
    return Holder(said["pid"], said.get("startTime"), modified_ns(lock) / 1e9, _port(said.get("port")), is_elsewhere)


def _default_port(profile: str) -> int:
    """A profile's follows from the FNV-1a hash of its name."""
    digest = 0x811C9DC5
    for byte in os.fsencode(profile):
        digest = (digest ^ byte) * 0x01000193 % 2**32
    return 20_000 + digest % 40_000 if profile else _DEFAULT_PORT


def _port(value: object) -> int | None:
    """The variable may have a host before it."""
    text = str(value).strip().rpartition(":")[2]
    return int(text) if text.isascii() and text.isdigit() and len(text) < 6 and 0 < int(text) < 2**16 else None


def _option(words: list[str], name: str) -> str:
    # The whole command may be one argument of a shell.
    found = re.search(rf"(?:^| ){name}[ =]([\w-]+)", " ".join(words))
    return found[1] if found else ""


def _moved(variables: Mapping[str, str], name: str, home: Path) -> Path | None:
    return absolute(value, home) if (value := variables.get(name, "").strip()) else None


def _names_in(folder: Path) -> list[str]:
    with contextlib.suppress(OSError):
        return sorted(os.listdir(folder))
    return []


GATEWAYS = ServiceFinder(_gateways)
