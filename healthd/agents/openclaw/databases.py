"""OpenClaw's databases, in every profile: the shared one with its jobs, and each agent's with its sessions."""

from healthd.agents.openclaw import AGENT
from healthd.agents.openclaw.places import own_folder, own_home
from healthd.layouts import Layout
from healthd.layouts.databases import DELETE, Databases, Owner
from healthd.layouts.survey import Survey

_OPENCLAW = Owner(
    AGENT.title,
    program=r"openclaw(-[a-z]+|\.mjs|/dist/\w+\.m?js)?",
    variables=("OPENCLAW_HOME", "OPENCLAW_STATE_DIR"),
    birth="SELECT created_at FROM schema_meta WHERE meta_key = 'primary'",
    afterwards="If OpenClaw has quarantined the database, run `openclaw doctor --fix` afterwards.",
)
_SECRETS = (
    # By their names, so that a later release's are caught too. Channels keep their sign-ins as plugins' state.
    (r".*(token|secret|credential|password|oauth|auth_profile|pair|identit).*|.*_keys|plugin_(state|blob)_.*", DELETE),
    (r"(apns|web_push)_.*|channel_ingress_events|clawhub_promotion_claims|native_hook_relay_bridges", DELETE),
    ("config_machine_state", f"{DELETE} WHERE state_key REGEXP '(authProfiles|nodeHost|webPush)[.]'"),
    # The rest of that row says which commands need approval, and must stay.
    (
        "exec_approvals_config",
        "UPDATE {table} SET raw_json = json_remove(raw_json, '$.socket.token'), has_socket_token = 0",
    ),
)


def _declare(survey: Survey) -> None:
    for folder, profile in ((own_folder(survey.root), ""), (own_home(survey.root), ".openclaw-*/")):
        survey.declare(Databases(folder, f"{profile}state/openclaw.sqlite", _OPENCLAW, secrets=_SECRETS))
        survey.declare(
            Databases(folder, f"{profile}agents/*/agent/openclaw-agent.sqlite", _OPENCLAW, holds_credentials=True)
        )


DATABASES = Layout(AGENT.name, home=_declare)
