"""Decide what may be done, and do it. Nothing else in healthd changes a user's file."""
