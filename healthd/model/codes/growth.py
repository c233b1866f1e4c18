"""Findings about what fills a disk."""

from healthd.model.finding import Code, Severity

GROWING = Code(
    "disk.growing",
    "disk",
    Severity.INFO,
    "A file or folder is growing, on a disk that is low or losing room fast.",
    advice="Stop what writes {path}, or move it to another disk.",
)
HOG = Code(
    "disk.hog",
    "disk",
    Severity.INFO,
    "A file or folder takes much of a disk that is low.",
    advice="If you can do without {path}, delete it or move it to another disk.",
)
