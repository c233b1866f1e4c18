"""Validators that several layouts declare."""

import re

from fallbacks.formats import decode_text
from healthd.model import Content, Role, Validator


def _unless_mapping(content: Content) -> str:
    return "" if isinstance(content.value, dict) else "holds no keys and values, which its reader needs"


MAPPING = Validator(_unless_mapping, refuses_blank=True)


def matching(pattern: str) -> Validator:
    """For text that no parser can judge. Any real file of the kind matches `pattern`."""

    def fault(content: Content) -> str:
        expected = "its reader can use" if content.role is Role.RESOURCE else f"looks like a {content.role}"
        return "" if re.search(pattern, decode_text(content.data)) else f"has nothing in it that {expected}"

    return Validator(fault, refuses_blank=True, needs_value=False)
