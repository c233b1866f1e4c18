"""The long-running process. Events and the schedule only say where to look; `app` does the looking."""
