"""Read-only facts about files, git and processes."""
