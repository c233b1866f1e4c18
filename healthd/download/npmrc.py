"""The user's own npm settings. npm is not asked, because it would also read the workspace's `.npmrc`."""

import os
import re
import shutil
from pathlib import Path

from fallbacks.formats import decode_text
from healthd.probes.files import read_state
from healthd.system import places
from healthd.variables import NPM, expand

_PREFIX = "npm_config_"


def npm_settings() -> dict[str, str]:
    """The environment beats the user's file, and that beats the global one."""
    environment = {
        _key(name[len(_PREFIX) :]): value
        for name, value in sorted(os.environ.items())
        if name.lower().startswith(_PREFIX) and value
    }
    if project := environment.get("local-prefix"):
        # Under `npm run` or `npx`, npm has put the project's settings in the environment.
        is_home = os.path.realpath(project) == places.user_home()
        theirs = {} if is_home else _read(Path(project, ".npmrc"))
        environment = {key: value for key, value in environment.items() if key not in theirs}
    settings = {**_read(Path(environment.get("userconfig") or Path(places.user_home(), ".npmrc"))), **environment}
    node = shutil.which("node")
    prefix = settings.get("prefix") or os.environ.get("PREFIX") or (node and Path(node).resolve().parents[1])
    file = settings.get("globalconfig") or (prefix and Path(prefix, "etc/npmrc"))
    return {**(_read(Path(file)) if file else {}), **settings}


def _key(name: str) -> str:
    return name if name.startswith("//") else name.lower().replace("_", "-")


def _read(path: Path) -> dict[str, str]:
    settings = {}
    for line in decode_text(read_state(Path(os.path.expanduser(path)), limit=2**20).data).splitlines():
        key, is_set, value = (part.strip() for part in line.partition("="))
        if key.startswith("["):
            break
        if is_set and not key.startswith((";", "#")):
            quoted = re.match(r"""(["'])(.*)\1""", value)
            value = quoted[2] if quoted else re.split("[;#]", value)[0].strip()
            settings[expand(key, os.environ, NPM)] = expand(value, os.environ, NPM)
    return settings
