"""The fallback chains of guarded files: where content for a damaged or missing file comes from."""
