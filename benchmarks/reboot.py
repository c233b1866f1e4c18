"""Does the protection that `setup` gives last through a reboot?

The home of the `setup` benchmark and a wheel go into an emulated Debian 12, where its user logs in and runs `setup`.
After a reboot, and before that user logs in again, root empties a config. It takes about ten minutes.
"""

import json
import shlex
import shutil

from benchmarks.base.figure import Figure
from benchmarks.base.newcomer import build_home, build_wheels
from tests.support.virtual_machine import USER, inside, new_tree, running
from tests.support.world import wait_for

_SUMS = "cd; find .claude* .codex .gemini code -type f -exec sha256sum {} + | sort | sha256sum"


def measure(world, quick):
    projects, tree = build_home(world), new_tree(world)
    shutil.copytree(build_wheels(world), tree / "opt/wheels")
    shutil.copytree(world.home, tree / world.home.relative_to("/"), symlinks=True)
    inside(
        tree,
        f"chown -R {USER}: {world.home}; python3 -m venv /opt/healthd; ln -s /opt/healthd/bin/healthd /usr/local/bin;"
        "/opt/healthd/bin/pip install --quiet --no-index --find-links /opt/wheels healthd",
    )
    config = shlex.quote(f"{world.home}/.claude/settings.json")
    with running(world, tree) as (root, user):
        for console in (root, user):
            console.log_in()
        before = user.run(_SUMS)
        print(user.run("healthd setup --yes; loginctl enable-linger"))
        whole, boot = root.run(f"cat {config}"), root.run("cat /proc/sys/kernel/random/boot_id")
        root.reboot()
        root.log_in()
        assert root.run("cat /proc/sys/kernel/random/boot_id") != boot
        root.run(f": > {config}")
        wait_for(lambda: root.run(f"cat {config}") == whole, "the repair", 400, every=2)
        user.log_in()
        wait_for(lambda: _status(user)["ready"], "the daemon", 300)
        guarded = {one["path"] for one in _status(user)["workspaces"] if one["status"] == "healthy"}
        count = len(guarded & set(map(str, projects)))
        yield Figure("Projects that are guarded and healthy after the reboot", count, "", at_least=len(projects))
        print(user.run("healthd setup --remove"))
        is_gone = not _status(user)["running"] and "healthd" not in user.run("systemctl --user list-unit-files")
        yield Figure("The service is gone after `--remove`", is_gone, "", at_least=1)
        yield Figure("The agents' files are as before, byte for byte", user.run(_SUMS) == before, "", at_least=1)


def _status(console):
    return json.loads(console.run("healthd status --json"))
