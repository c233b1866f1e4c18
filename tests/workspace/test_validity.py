from pathlib import Path

import pytest

from fallbacks.formats import Format
from healthd.layouts.validators import MAPPING, matching
from healthd.model import Damage
from healthd.model.resource import Resource, Role, Traits, Validator
from healthd.workspace.validity import Fault, fault_in, may_be_blank

NAMES_A_MODEL = Validator(lambda content: "" if "model" in content.value else "names no model")


def resource(*validators, role=Role.CONFIG):
    return Resource(Path("/a.yaml"), role, Format.YAML, traits=Traits(validators))


@pytest.mark.parametrize(("role", "damage"), [(Role.CONFIG, Damage.INVALID), (Role.STATE, Damage.SYNTAX)])
def test_the_first_validator_to_refuse_gives_the_reason(role, damage):
    config = resource(MAPPING, NAMES_A_MODEL, role=role)
    assert fault_in(config, b"model: big\n") is None
    assert fault_in(config, b"theme: dark\n") == Fault(damage, "names no model")
    assert fault_in(config, b"7\n") == Fault(damage, "holds no keys and values, which its reader needs")


def test_a_validator_is_not_asked_about_what_does_not_parse():
    assert fault_in(resource(NAMES_A_MODEL), b"a: [\n").damage is Damage.SYNTAX
    assert fault_in(resource(NAMES_A_MODEL), b"\n").damage is Damage.EMPTY
    assert may_be_blank(resource(NAMES_A_MODEL)) and not may_be_blank(resource(MAPPING))


def test_a_file_read_as_text_is_judged_only_by_validators_that_need_no_value():
    assert fault_in(resource(NAMES_A_MODEL), b"a: [\n", Format.TEXT) is None
    assert fault_in(resource(matching("model")), b"a: [\n", Format.TEXT).damage is Damage.INVALID
