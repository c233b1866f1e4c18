"""Judge a guarded file against its format, its history and git."""
