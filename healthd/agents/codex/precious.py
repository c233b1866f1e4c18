"""What Codex's folders hold beyond its configs."""

from pathlib import Path

from healthd.agents.codex.places import own_folder
from healthd.layouts import Layout, guarding
from healthd.layouts.keeping import SWEPT, WHOLE, Keep, loose
from healthd.layouts.survey import Survey

_TITLE = "Codex"
_ANYWHERE = {"agents prompts rules hooks scripts themes *.md *.toml *.json": WHOLE, "automations": SWEPT}
_MEMORY = guarding.memory(
    {
        "raw_memories.md rollout_summaries phase2_workspace_diff.md": None,
        # It prunes these as it folds them into its memory.
        "skills extensions": SWEPT,
    }
)
HOME = loose(
    {
        "memories memories_v2": _MEMORY,
        "skills": Keep(inside={".system": None}, skills_of=_TITLE),
        "plugins": loose({"data": loose({})}),
        "sessions archived_sessions shell_snapshots sqlite db-backups packages bin vendor_imports ipc": None,
        "generated_images attachments app-server-* *-locks .sandbox* .*_migration .codex-global-state*": None,
        "installation_id version.json cap_sid internal_storage.json *cache.json history.json session_index.jsonl": None,
        **_ANYWHERE,
    }
)
_IN_A_PROJECT = loose(_ANYWHERE)
_SHARED = loose({"rules workflows commands hooks *.md": WHOLE})


def _folder(survey: Survey, folder: Path, rule: Keep) -> None:
    if survey.has(shared := survey.root / ".agents"):
        guarding.guard_own_folder(survey, shared, "", _SHARED)
    if survey.has(folder):
        guarding.guard_own_folder(survey, folder, _TITLE, rule)


def _project(survey: Survey) -> None:
    survey.search_for("codex", "AGENTS.md", "AGENTS.override.md", "AGENTS.local.md")
    _folder(survey, survey.root / ".codex", _IN_A_PROJECT)


def _home(survey: Survey) -> None:
    folder = own_folder(survey.root)
    _folder(survey, folder, HOME)
    if survey.has(folder) and survey.has(folder / "memories"):
        guarding.guard_memory(survey, folder / "memories", _TITLE, _MEMORY)


PRECIOUS = Layout("codex", project=_project, home=_home, home_has_markers=True, precedence=60)
