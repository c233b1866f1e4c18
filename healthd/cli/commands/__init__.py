"""One module for each command, named after it, with the command in `command`. The shared options are added to it."""
