"""Download a release, and read it without running or extracting anything. Imported only on consent."""
