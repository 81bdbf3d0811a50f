"""Prints the folder of pyarrow and its two libraries, a line each, if it has them and headers."""

import importlib.util
from pathlib import Path

spec = importlib.util.find_spec("pyarrow")
if spec is not None and spec.origin is not None:
    folder = Path(spec.origin).parent
    libraries = [sorted(folder.glob(f"lib{name}.so.*")) for name in ("arrow", "parquet")]
    if all(libraries) and (folder / "include" / "parquet").is_dir():
        print(folder, *(found[0] for found in libraries), sep="\n")
