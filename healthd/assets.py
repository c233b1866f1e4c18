"""Data that ships with healthd."""

from pathlib import Path

DATA = Path(__file__).parent / "_data"
