"""Tables of what an agent expects under each key of a config, for when the agent cannot be asked.

`notation` describes a table. Every command imports this package, so its modules import little.
"""

from healthd.layouts.key_tables.judging import complaints_about
from healthd.layouts.key_tables.readings import plain_readings

__all__ = ["complaints_about", "plain_readings"]
