"""Tell the user what has changed: once, and not too often."""
