"""Whole trees of files and links, to build and to compare."""

import os
import stat

from tests.support.world import write


def skill(folder, extra=2):
    """A skill with a script, and some files in a folder of their own."""
    text = f"---\nname: {folder.name}\ndescription: How to {folder.name}.\n---\nRun scripts/{folder.name}.sh.\n"
    write(folder / "SKILL.md", text)
    write(folder / f"scripts/{folder.name}.sh", f"#!/bin/sh\necho {folder.name}\n").chmod(0o755)
    for number in range(extra):
        write(folder / f"assets/{number}.png", b"\x89PNG\r\n\x1a\n\0" + bytes([number]) + folder.name.encode())
    return folder


def tree_of(folder):
    """Each file's bytes and mode, and each link's text. No link is followed."""
    found = {}
    for here, folders, files in os.walk(folder):
        for path in (os.path.join(here, name) for name in (*folders, *files)):
            name = os.path.relpath(path, folder)
            if os.path.islink(path):
                found[name] = os.readlink(path)
            elif os.path.isfile(path):
                with open(path, "rb") as file:
                    found[name] = (file.read(), stat.S_IMODE(os.stat(path).st_mode))
    return found
