"""The history as one file, for another machine."""
