"""Cursor's folder. Nothing in it is known to be disposable."""

from healthd.layouts.base.survey import Layout
from healthd.layouts.base.upkeep import PRECEDENCE, OwnFolder
from healthd.layouts.cursor import own_folder

LAYOUT = Layout("cursor", home=lambda survey: survey.declare(OwnFolder(own_folder(survey.root))), precedence=PRECEDENCE)
