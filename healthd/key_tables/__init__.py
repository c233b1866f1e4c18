"""Tables of what an agent expects under each key of a config, for when the agent cannot be asked.

`notation` describes a table. `replies` puts what an agent itself answers into the same words.
"""

from healthd.key_tables.judging import complaints_about
from healthd.key_tables.readings import plain_readings

__all__ = ["complaints_about", "plain_readings"]
