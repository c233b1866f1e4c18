"""Whether Codex accepts a config, a profile or a file of rules."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from healthd.documents import table_at, text_at
from healthd.layouts import layers
from healthd.layouts.survey import absolute
from healthd.model import Acceptance, Complaint, Effect, Effective
from healthd.probes.files import exists

NAMED_FILES = ("model_instructions_file", "model_catalog_json", "experimental_compact_prompt_file")
_NOT_IN_A_PROJECT = (
    *("model_provider", "model_providers", "notify", "otel", "profile", "profiles", "apps_mcp_product_sku"),
    *("openai_base_url", "chatgpt_base_url"),
    *("experimental_realtime_ws_base_url", "experimental_realtime_webrtc_call_base_url"),
)
_ASKING = f"{__package__}._asking"


def _in_a_project(users: Any, own: Any) -> Effective:
    """Of the user's config, only what the project's may lean on."""
    allowed = {name: value for name, value in table_at(own).items() if name not in _NOT_IN_A_PROJECT}
    below = {
        name: {inner: one for inner, one in table.items() if name == "permissions" or inner in table_at(allowed, name)}
        for name, table in table_at(users).items()
        if isinstance(table, dict) and (name in allowed or (name == "permissions" and "default_permissions" in allowed))
    }
    if "permissions" in allowed and "default_permissions" in table_at(users):
        below["default_permissions"] = users["default_permissions"]
    problem = "is read only from the user's own config"
    ignored = tuple(Complaint((name,), problem, Effect.DROPS_KEY) for name in table_at(own) if name not in allowed)
    return layers.laid_over(below, allowed)._replace(complaints=ignored)


def of_project(users: Any) -> Acceptance:
    effective = functools.partial(_in_a_project, users)
    return CONFIG._replace(effective=effective, stops="does not start here once it trusts the project")


def of_profile(users: Any) -> Acceptance:
    effective = functools.partial(layers.laid_over, table_at(users))
    return CONFIG._replace(effective=effective, stops="does not start with this profile")


def files_named(config: Any, folder: Path) -> dict[str, Path]:
    names = {key: text_at(config, key) for key in NAMED_FILES}
    return {key: absolute(name if name[0] == "~" else str(folder / name)) for key, name in names.items() if name}


def needing_files(way: Acceptance, folder: Path, usable: Mapping[Path, bool]) -> Acceptance:
    """Codex does not start without the files that a config names. `usable` has those that are there, or were."""

    def effective(config: Any) -> Effective:
        complaints = [
            Complaint(
                (key,), f"names a file that is {'empty or broken' if path in usable else 'not there'}", Effect.STOPS
            )
            for key, path in files_named(config, folder).items()
            if not (usable[path] if path in usable else exists(path))
        ]
        whole = way.effective(config)
        return whole._replace(complaints=(*whole.complaints, *complaints))

    return way._replace(effective=effective, context=f"{way.context} {usable}")


def _hooks_in(document: Any) -> dict[str, int]:
    return {"hook": sum(len(one) for one in table_at(document, "hooks").values() if isinstance(one, list))}


def _judge_rules(text: str) -> list[Complaint]:
    from healthd.agents.codex._rules import complaints_about

    return complaints_about(text)


_HERE = Path(__file__).parent
CONFIG = Acceptance("Codex", _HERE / "config.toml", "codex", f"{_ASKING}:ask_of_config")
HOOKS = Acceptance("Codex", _HERE / "hooks.toml", holds=_hooks_in)
RULES = Acceptance("Codex", _HERE / "_rules.py", "codex", f"{_ASKING}:ask_of_rules", judge=_judge_rules, least="")
