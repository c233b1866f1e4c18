"""What Gemini CLI's folders hold beyond its configs. Its `tmp` is not all temporary."""

import os
from pathlib import Path

from fallbacks.formats import Format
from healthd.agents.gemini.places import own_folder
from healthd.documents import text_at
from healthd.layouts import Layout, guarding
from healthd.layouts.keeping import SWEPT, TIDIED, WHOLE, loose
from healthd.layouts.survey import Survey, join
from healthd.probes import globs
from healthd.probes.files import is_within

_TITLE = "Gemini CLI"
_ANYWHERE = {"agents commands policies hooks scripts keybindings.json *.md sandbox*": WHOLE, "extensions plans": SWEPT}
_IN_A_PROJECT = loose(_ANYWHERE)
_AT_HOME = loose(
    {
        "projects.json mcp-server-enablement.json": WHOLE,
        "history bin antigravity* *browser-profile installation_id user_id state.json": None,
        "google_account* *oauth-tokens.json *oauth-tokens-v2.json *-credentials.json": None,
        **_ANYWHERE,
    }
)
_MEMORY = guarding.memory({".inbox skills": SWEPT, ".extraction*": None})


def _project(survey: Survey) -> None:
    survey.search_for("gemini", "GEMINI.md", "GEMINI.local.md")
    survey.guard_if_present(survey.root / ".geminiignore", *WHOLE.files[:2], traits=WHOLE.files.traits)
    folder = survey.root / ".gemini"
    if survey.has(folder):
        guarding.guard_own_folder(survey, folder, _TITLE, _IN_A_PROJECT)
        settings = survey.document(path, Format.JSONC) if survey.has(path := folder / "settings.json") else None
        name = text_at(settings, "general", "plan", "directory")
        if name and is_within(plans := join(survey.root, name), survey.root) and survey.has(plans):
            survey.keep(plans, SWEPT)


def _home(survey: Survey) -> None:
    folder = own_folder(survey.root)
    if not survey.has(folder):
        return
    guarding.guard_own_folder(survey, folder, _TITLE, _AT_HOME)
    for project in survey.folders_in(folder / "tmp") if survey.has(folder / "tmp") else ():
        if survey.has_unwatched(f"{project}/memory"):
            guarding.guard_memory(survey, f"{project}/memory", _TITLE, _MEMORY)
            # Without it, the folder is taken for another project's.
            if survey.has_unwatched(owner := f"{project}/.project_root"):
                survey.guard(Path(owner), TIDIED.role, TIDIED.format, traits=TIDIED.traits)
        if survey.follows_references:
            _plans(survey, project)


def _plans(survey: Survey, project: str) -> None:
    """Each session has a folder of its own for them."""

    def find() -> set[str]:
        patterns = (["plans", "*"], ["*", "plans", "*"])
        return {os.path.dirname(path) for parts in patterns for path in globs.find(project, parts, lambda *_: None)}

    remembered = (path[len(project) :].partition("/plans/") for path in survey.remembered_under(project))
    gone = {f"{project}{above}/plans" for above, found, _ in remembered if found and not above.startswith("/memory")}
    for plans in sorted(survey.asking(find) | gone):
        survey.unwatched.update((project, os.path.dirname(plans)))
        survey.keep(plans, SWEPT)


PRECIOUS = Layout("gemini", project=_project, home=_home, home_has_markers=True, precedence=60)
