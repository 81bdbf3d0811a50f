"""Reading data as it lies: archives, listings, text, filters and S3, each against its peer.

Each part is a script of its own beside this one, with more options.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
from pathlib import Path

PARTS = ["archives", "listing", "text", "stages", "remote"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--scale", type=float, default=1, help="of the data's size")
    options = parser.parse_args()
    for part in options.only:
        print(f"\n## {part}", flush=True)
        script = Path(__file__).with_name(f"{part}.py")
        subprocess.run([sys.executable, script, f"--scale={options.scale}"], check=True)


if __name__ == "__main__":
    main()
