"""The SQLite files among what `[[files]]` names."""

import glob

from healthd.layouts import Layout
from healthd.layouts.databases import Databases, is_database
from healthd.layouts.survey import Survey


def _declare(survey: Survey) -> None:
    for name, resource in survey.resources.items() if survey.settings.files else ():
        if resource.traits.is_listed and is_database(name):
            survey.declare(Databases(resource.path.parent, glob.escape(resource.path.name)))


# After the agents, which know more of a database that both name.
LAYOUT = Layout("custom", _declare, _declare, precedence=80)
