"""Every finding code, one module for each area."""

from healthd.model import Code
from healthd.model.codes.files import FILE_CODES
from healthd.modules import instances_in


def all_codes() -> list[Code]:
    return sorted([*FILE_CODES.values(), *instances_in(__name__, Code)], key=lambda code: code.name)
