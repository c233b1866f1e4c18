from typing import ClassVar

from healthd.model.table import field
from healthd.settings.model import Section


class DownloadSettings(Section):
    key: ClassVar[str] = "download"
    user_only: ClassVar[bool] = True

    v3_source: str = field(default="", description="Where BMAD v3 comes from: a folder, an archive, or its URL.")
    v3_sha256: str = field(default="", pattern=r"^([0-9a-fA-F]{64})?$", description="The hash of that archive.")
    timeout: float = field(default=15, gt=0, le=600, description="Seconds for which a server may be silent.")
    max_mib: float = field(default=64, gt=0, le=1024, description="The most to download, and the most to unpack.")
