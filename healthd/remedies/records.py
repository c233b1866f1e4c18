"""Triage's records answer no finding. They have a name here so that the settings can forbid them."""

from healthd.remedies import Remedy

TRIAGE_RECORD = "triage-record"

REMEDY = Remedy(
    {TRIAGE_RECORD: "Record an error and its outcome in the files of GoodVibes, Wren, Hive or a self-recovery skill."},
    (),
    lambda *_: (),
)
