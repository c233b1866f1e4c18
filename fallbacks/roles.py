"""The common team roles, by the names that people give them."""

from fallbacks.matching import spelling, words

_NAMES = {
    "analyst": ("analyst", "business analyst", "ba"),
    "pm": ("pm", "product manager"),
    "po": ("po", "product owner"),
    "architect": ("architect", "system architect", "software architect", "solution architect"),
    "design-architect": ("design architect", "ux", "ux expert", "ux designer", "designer"),
    "dev": ("dev", "developer", "full stack dev", "frontend dev", "software engineer", "full stack developer"),
    "sm": ("sm", "scrum master"),
    "qa": ("qa", "tester", "quality enforcer", "test architect", "qa engineer", "quality assurance"),
    "troubleshooter": ("troubleshooter", "debugger", "troubleshooting"),
}
_ROLE_BY_SPELLING = {spelling(name): role for role, names in _NAMES.items() for name in names}
_DECORATION = {"bmad", "agent", "persona", "ide", "web"}


def role_of(*names: str) -> str | None:
    """The role that the first telling name stands for."""
    for name in names:
        if role := _ROLE_BY_SPELLING.get("".join(word for word in words(name) if word not in _DECORATION)):
            return role
    return None
