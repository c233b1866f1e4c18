"""Codex's databases: its index of threads, their history, its memories, goals, queue and logs."""

from fallbacks.formats import Format
from healthd.agents.codex import AGENT
from healthd.agents.codex.places import own_folder
from healthd.documents import text_at
from healthd.layouts import Layout
from healthd.layouts.databases import Databases, Owner
from healthd.layouts.survey import Survey, absolute, join, moved_to

_CODEX = Owner(
    AGENT.title,
    program=r"codex(\.js|-(x86_64|aarch64)-[\w-]+)?",
    variables=("CODEX_HOME", "CODEX_SQLITE_HOME"),
    birth="SELECT * FROM _sqlx_migrations ORDER BY version LIMIT 1",
)


def _declare(survey: Survey) -> None:
    own = own_folder(survey.root)
    folder, config = moved_to("CODEX_SQLITE_HOME") or own, own / "config.toml"
    may_say = survey.has(own) and survey.has(config) and "sqlite_home" in survey.text(config)
    if may_say and (chosen := text_at(survey.document(config, Format.TOML), "sqlite_home").replace("\0", "")):
        folder = absolute(chosen) if chosen.startswith("~") else join(own, chosen)
    survey.declare(Databases(folder, "logs_*.sqlite", _CODEX, is_disposable=True, is_numbered=True))
    survey.declare(Databases(folder, "*.sqlite", _CODEX, is_numbered=True))


DATABASES = Layout(AGENT.name, home=_declare)
