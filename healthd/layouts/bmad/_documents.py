"""The planning documents that people and agents write with BMAD: briefs, requirements, architecture and stories."""

from collections.abc import Iterable
from pathlib import Path

from healthd.layouts.keeping import KEPT, WHOLE, Keep
from healthd.layouts.survey import Survey
from healthd.probes.files import is_folder, is_inside

_USUAL = Keep(
    inside={
        "prd architecture stories epics qa *brief.md *prd.md prd-*.md *architecture.md epic*.md story-*.md": WHOLE,
        "index.md front-end-*.md ux-*.md market-research.md competitor-analysis.md brainstorming*.md": WHOLE,
        # What v3 shards its architecture into.
        "tech-stack.md data-models.md api-reference.md project-structure.md operational-guidelines.md": WHOLE,
        "component-view.md sequence-diagrams.md environment-vars.md infra-deployment.md key-references.md": WHOLE,
        "*": None,
    }
)
_TOP_ONLY = Keep(inside={"*.md": WHOLE, "*": None})


def keep_named(survey: Survey, paths: Iterable[Path], rule: Keep = WHOLE) -> None:
    """The files and folders that a config names, as far as they lie in the workspace."""
    for path in dict.fromkeys(paths):
        if path == survey.root:
            survey.keep(path, _TOP_ONLY)
        elif is_inside(path, survey.root) and survey.has(path):
            if is_folder(path) or survey.remembered_under(path):
                survey.keep(path, rule)
            elif is_inside(survey.real_folder(str(path)), survey.root):
                survey.guard(path, KEPT.role, KEPT.format, traits=KEPT.traits)


def keep_usual(survey: Survey) -> None:
    """Those that v3's and v4's templates write to `docs`."""
    keep_named(survey, [survey.root / "docs"], _USUAL)
