"""Copies a sealed folder to OUT/with, and to OUT/without as the same pages with no checksums.

Both are written anew in the same way, since how a file was written changes how fast the kernel's
cache gives it back, and by more than the checksums cost.

Usage: checksums.py FOLDER OUT
"""

import shutil
import sys
from pathlib import Path

MAGIC = b"\x89PWCRC\xff\n"
# The key, and how Thrift opens a value of one byte.
FORMAT = b"planwright.format\x18\x01"


def strip(segment: bytes) -> bytes:
    footer = len(segment) - 8 - int.from_bytes(segment[-8:-4], "little")
    if segment[footer - 8 : footer] != MAGIC:
        sys.exit("a file is no segment of format 2; seal the folder's tables first")
    spans = int.from_bytes(segment[footer - 16 : footer - 12], "little")
    pages = segment[: footer - 16 - 8 * spans]
    return pages + segment[footer:].replace(FORMAT + b"2", FORMAT + b"1")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    for name in ["with", "without"]:
        copy = shutil.copytree(sys.argv[1], Path(sys.argv[2], name))
        for path in Path(copy).rglob("*.parquet"):
            segment = path.read_bytes()
            path.chmod(0o644)
            path.write_bytes(segment if name == "with" else strip(segment))
