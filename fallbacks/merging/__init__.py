"""Join two versions of a file, and lose nothing of either."""
