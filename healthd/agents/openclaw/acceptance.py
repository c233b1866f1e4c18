"""Whether OpenClaw's gateway starts on a config."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from healthd.documents import at, table_at
from healthd.layouts import layers
from healthd.model import Acceptance, Complaint, Effect, Effective, Key

INCLUDE = "$include"
_ASKING = f"{__package__}._asking"


def _as_its_gateway_starts(whole: Effective, has_a_gateway: bool) -> Effective:
    """`config validate` passes over these."""
    gateway, faults = table_at(whole.document, "gateway"), dict[Key, str]()
    if has_a_gateway and "mode" not in gateway:
        faults["gateway", "mode"] = "is required for the gateway"
    if (gateway.get("bind"), at(gateway, "auth", "mode")) == ("lan", "none") and gateway.get("mode") != "remote":
        faults["gateway", "auth", "mode"] = 'may not be "none" while `gateway.bind` is "lan"'
    own = [Complaint(key, said, Effect.STOPS) for place, said in faults.items() if (key := whole.own_key(place))]
    return whole._replace(complaints=(*whole.complaints, *own))


def of_file(file: Path, main: Path, documents: Mapping[Path, Any], context: str, has_a_gateway: bool) -> Acceptance:
    """`documents` has the main config, and all that it includes."""
    whole = functools.partial(layers.with_includes, main, INCLUDE, documents.get, file)
    return Acceptance(
        "OpenClaw",
        Path(__file__).with_name("config.toml"),
        "openclaw",
        f"{_ASKING}:ask_as_one_file" if len(documents) == 1 else f"{_ASKING}:ask_with_includes",
        lambda own: _as_its_gateway_starts(whole(own), has_a_gateway),
        f"{context} {has_a_gateway}",
        stops="does not start, and a running gateway keeps its old settings",
        least='{"gateway": {"mode": "local"}}' if file == main else "{}",
    )
