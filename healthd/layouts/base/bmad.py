"""What the BMAD versions have in common."""

from healthd.model.resource import Role, Traits

ROLE_OF_FOLDER = {
    "personas": Role.PERSONA,
    "agents": Role.PERSONA,
    "tasks": Role.TASK,
    "templates": Role.TEMPLATE,
    "checklists": Role.CHECKLIST,
}
SESSION_STATE = Traits(needs_mapping=True)


def names(*candidates: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, candidates)))
