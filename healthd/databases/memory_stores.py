"""The SQLite files that memory servers' entries name, in an argument or a variable."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path

from healthd.layouts.databases import Databases, Owner, is_database
from healthd.memory.servers import configured
from healthd.workspace.scope import Scope

_LEAD = re.compile(r"(--?[\w-]+=)?(sqlite(\+\w+)?:///|file:(//)?)?")


def memory_stores(scope: Scope) -> Iterator[Databases]:
    for server in configured(scope):
        target, owner = server.target, Owner(f"the memory server {server.name}")
        # A user's own server runs in whichever project its agent does.
        has_a_folder = not scope.is_home or bool(server.entry and server.entry.cwd)
        for word in (*target.command[1:], *target.env.values()):
            name = os.path.expanduser(_LEAD.sub("", word.replace("\0", ""), count=1))
            is_plain = is_database(name) and "${" not in name and "://" not in name
            if is_plain and (has_a_folder or os.path.isabs(name)):
                path = Path(os.path.normpath(os.path.join(target.cwd, name)))
                yield Databases(path.parent, glob.escape(path.name), owner)
