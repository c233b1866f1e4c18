"""The files that BMAD's installers generate, and how an install differs from a snapshot."""

from tests.support.world import snapshot

V4_MANIFEST = ".bmad-core/install-manifest.yaml"
V6_MANIFESTS = [f"_bmad/_config/{name}" for name in ("manifest.yaml", "files-manifest.csv", "skill-manifest.csv")]
V6_STAMPED = ["_bmad/_config/manifest.yaml", "_bmad/core/config.yaml", "_bmad/bmm/config.yaml"]
V6_RESHAPED = {*V6_STAMPED, "_bmad/_config/files-manifest.csv", "_bmad/_config/bmad-help.csv"}


def differing(root, whole):
    now = snapshot(root)
    return {name for name in {*whole, *now} if now.get(name) != whole.get(name)}
