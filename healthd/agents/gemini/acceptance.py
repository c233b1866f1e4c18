"""Whether Gemini CLI accepts a config."""

from pathlib import Path

from healthd.model import Acceptance

_ASKING = f"{__package__}._asking"
_HERE = Path(__file__).parent
SETTINGS = Acceptance("Gemini CLI", _HERE / "settings.toml", "gemini", f"{_ASKING}:ask_of_settings")
TRUSTED_FOLDERS = Acceptance(
    "Gemini CLI", _HERE / "trusted_folders.toml", "gemini", f"{_ASKING}:ask_of_trusted_folders"
)
SUBAGENT, POLICY, EXTENSION = (
    Acceptance("Gemini CLI", _HERE / f"{name}.toml") for name in ("subagent", "policy", "extension")
)
