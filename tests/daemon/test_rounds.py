from healthd.daemon.services.rounds import CROWD
from healthd.store import scope_id
from tests.support import driven
from tests.support.world import write


def test_among_many_workspaces_the_healthy_take_turns_and_nothing_goes_unnoticed(world):
    roots = [world.base / f"project-{number}" for number in range(CROWD + 1)]
    for root in roots:
        write(root / ".claude/settings.json", "{}")
        write(root / "src/code.py", "")
    write(roots[0] / ".claude/agents/a.md", "No front matter.\n")
    daemon, posted = driven.start(world, *roots), world.store().status_files

    def checked_in_a_round():
        before = {root: posted.read(scope_id(root))["checked_at"] for root in roots}
        daemon.clock.run_periodic_jobs()
        return {root for root in roots if posted.read(scope_id(root))["checked_at"] != before[root]}

    daemon.clock.run_periodic_jobs()
    checked = checked_in_a_round()
    assert roots[0] in checked and len(checked) == 2
    nested = write(roots[-1] / "src/CLAUDE.md", "Rules.\n")
    assert roots[-1] in checked_in_a_round() | checked_in_a_round()
    daemon.wait_for_copy(nested)
    daemon.wait_for_copy(write(roots[-2] / ".claude/settings.json", '{"model": "opus"}'))
