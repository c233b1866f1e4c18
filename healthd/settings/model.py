"""The shape of a settings file."""

from typing import Literal

from pydantic import Field

from healthd.settings import tables

Consent = Literal["auto", "ask", "never"]


class SettingsFile(tables.Table):
    files: list[tables.GuardedFiles] = Field(default_factory=list)
    checks: dict[str, tables.CheckSettings] = Field(default_factory=dict)
    remedies: dict[str, Consent] = Field(default_factory=dict)
    disk: tables.DiskSettings = Field(default_factory=tables.DiskSettings)
    download: tables.DownloadSettings = Field(default_factory=tables.DownloadSettings)
    history: tables.HistorySettings = Field(default_factory=tables.HistorySettings)
    http: tables.HttpSettings = Field(default_factory=tables.HttpSettings)
    ignore: tables.IgnoreSettings = Field(default_factory=tables.IgnoreSettings)
    learning: tables.LearningSettings = Field(default_factory=tables.LearningSettings)
    loading: tables.LoadingSettings = Field(default_factory=tables.LoadingSettings)
    memory: tables.MemorySettings = Field(default_factory=tables.MemorySettings)
    notify: tables.NotifySettings = Field(default_factory=tables.NotifySettings)
    store: tables.StoreSettings = Field(default_factory=tables.StoreSettings)
    transcripts: tables.TranscriptSettings = Field(default_factory=tables.TranscriptSettings)
    triage: tables.TriageSettings = Field(default_factory=tables.TriageSettings)


class Settings(SettingsFile):
    """The settings in force for one scope."""

    refused: tuple[str, ...] = ()
    """What the workspace asked for and may not have."""
