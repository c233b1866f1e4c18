"""Getting a release, and reading it without running or extracting anything. Imported only on consent."""
