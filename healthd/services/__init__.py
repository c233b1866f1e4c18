"""Long-running programs that an agent needs: whether each one serves, and how it is restarted."""
