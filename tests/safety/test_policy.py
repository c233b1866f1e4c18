"""`decide`, as a table."""

import time
from dataclasses import replace

import pytest

from healthd.app.guard import Guard
from healthd.model import Damage
from healthd.model.change import Change
from healthd.model.codes.files import FILE_CODES
from healthd.model.finding import Finding, Intent
from healthd.model.proposal import Proposal, Tag
from healthd.probes.files import read_state
from healthd.recovery.policy import DAEMON, PERSON, REPORT, TRIAGE, Actor, Consent, decide
from healthd.recovery.writing import write as write_through_policy
from tests.support.world import wait_for, write

ACTORS = [DAEMON, TRIAGE, Actor(), Actor(Consent.DEFAULTS), Actor(Consent.RECOMMENDED), PERSON, REPORT]
NAME, MANY = "restore-last-good", "restore-many"
TABLE = [
    # The circumstances, then: daemon, triage, recover, a model's safe mode, --yes, a person's choice, a report.
    ({}, "apply apply apply apply apply apply apply"),
    ({"asks": True}, "ask ask ask apply apply apply ask"),
    ({"asks": True, NAME: "auto"}, "apply apply apply apply apply apply apply"),
    ({NAME: "ask"}, "ask ask ask ask apply apply ask"),
    ({NAME: "never"}, "refuse refuse refuse refuse refuse refuse refuse"),
    ({"many": True}, "ask ask ask apply apply apply ask"),
    ({"many": True, MANY: "auto"}, "apply apply apply apply apply apply apply"),
    ({"many": True, NAME: "auto"}, "ask ask ask apply apply apply ask"),
    ({"many": True, MANY: "auto", NAME: "ask"}, "ask ask ask ask apply apply ask"),
    ({"many": True, MANY: "auto", "asks": True}, "ask ask ask apply apply apply ask"),
    ({"many": True, MANY: "auto", NAME: "never"}, "refuse refuse refuse refuse refuse refuse refuse"),
    ({"many": True, MANY: "never", NAME: "auto"}, "refuse refuse refuse refuse refuse refuse refuse"),
    ({MANY: "never"}, "apply apply apply apply apply apply apply"),
    ({"intent": Intent.RENAMED, NAME: "auto"}, "ask ask ask ask apply apply ask"),
    ({"intent": Intent.DELETED_AGAIN, NAME: "auto"}, "ask ask ask ask apply apply ask"),
    ({"intent": Intent.GIT, NAME: "auto"}, "ask ask ask ask ask apply ask"),
    ({"intent": Intent.UNDONE, NAME: "auto"}, "ask ask ask ask ask apply ask"),
    ({"outside": True}, "refuse refuse refuse refuse refuse refuse refuse"),
    ({"paused": True}, "wait wait apply apply apply apply apply"),
    ({"safe mode": True}, "apply apply apply apply apply apply apply"),
    ({"safe mode": True, "optional": True}, "wait wait apply apply apply apply apply"),
    ({"bad settings": True}, "wait wait apply apply apply apply apply"),
    ({"repairs": 1}, "apply apply apply apply apply apply apply"),
    ({"repairs": 2}, "refuse apply apply apply apply apply apply"),
    ({"open": True}, "wait wait wait wait wait wait apply"),
    ({"git": True}, "wait wait wait wait wait wait apply"),
    ({"git": True, "asks": True}, "ask ask ask wait wait wait ask"),
]


@pytest.mark.parametrize(("given", "verdicts"), TABLE, ids=[str(row[0]) for row in TABLE])
def test_decide(world, v3, given, verdicts):
    remedies = "".join(f'{name} = "{given[name]}"\n' for name in (NAME, MANY) if name in given)
    world.settings("[remedies" if "bad settings" in given else f"[remedies]\n{remedies}")
    if "git" in given:
        world.commit()
        write(v3.po, "An edit.\n")
        # The editor reads until the test ends.
        world.start(["git", "-c", "core.editor=cat >/dev/null; :", "commit", "-a"], stdin=-1, stdout=-3)
        wait_for((v3.root / ".git/index.lock").exists)
    scope = Guard(world.store(), v3.root, lenient=True).scope
    resource = replace(scope.inventory.resources[str(v3.pm)], required="optional" not in given)
    finding = Finding(FILE_CODES[resource.role, Damage.EMPTY], "", v3.pm, resource=resource, intent=given.get("intent"))

    def proposal(data):
        path = world.base / "elsewhere" if "outside" in given else v3.pm
        made = Proposal(
            NAME, "", change=Change.write(path, read_state(path), data), why_ask="it may be an edit" * ("asks" in given)
        )
        return made.tagged(Tag.MASS_LOSS, "many went") if "many" in given else made

    for number in range(given.get("repairs", 0)):
        write_through_policy(scope, proposal(b"%d" % number), DAEMON)
    scope.store.registry.pause(scope.key, time.time() + 600 * ("paused" in given))
    scope.store.registry.set_safe_mode(scope.key, "safe mode" in given)
    with v3.pm.open("a" if "open" in given else "r"):
        assert [decide(scope, proposal(b"new"), actor, finding).verdict for actor in ACTORS] == verdicts.split()
