"""Cursor's folder. Nothing in it is known to be disposable."""

from healthd.agents.cursor import own_folder
from healthd.layouts.base import Layout
from healthd.layouts.runtime_files import PRECEDENCE, OwnFolder

LAYOUT = Layout("cursor", home=lambda survey: survey.declare(OwnFolder(own_folder(survey.root))), precedence=PRECEDENCE)
