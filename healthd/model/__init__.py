"""The types that the layers pass to each other. The report stays apart, since hooks cannot afford pydantic."""

from healthd.model.change import OTHER_DAMAGE_PATIENCE, Change
from healthd.model.complaint import Acceptance, Complaint, Effect, Effective, Key, NoAnswerError, key_name
from healthd.model.file_state import MAX_FILE_BYTES, MISSING, FileState, Kind, sha_of
from healthd.model.finding import Code, Damage, E, Finding, FindingWith, Intent, Severity, Subject, evidence_in
from healthd.model.proposal import Chain, PassedOver, Proposal, Result, Tag
from healthd.model.resource import BlankTemplate, Content, Lock, Resource, Role, Traits, Validator
