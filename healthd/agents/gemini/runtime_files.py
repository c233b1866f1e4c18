"""Gemini CLI's folder. Nothing in it is known to be disposable."""

from healthd.agents.gemini import own_folder
from healthd.layouts.base import Layout
from healthd.layouts.runtime_files import PRECEDENCE, OwnFolder

LAYOUT = Layout("gemini", home=lambda survey: survey.declare(OwnFolder(own_folder(survey.root))), precedence=PRECEDENCE)
