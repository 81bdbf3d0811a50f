"""Makes a manylinux wheel in dist/ of one that scripts/wheel built, and prints its path.

Usage: repair.py WHEEL LIBRARY_FOLDER...
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from notices import write_notices

ROOT = Path(__file__).resolve().parents[2]
WORK = ROOT / "build-wheel"
SYSROOT = WORK / "compiler/x86_64-conda-linux-gnu/sysroot"
PLATFORM = "manylinux_2_28_x86_64"

# A process must have one of each. See Note [The wheel's libstdc++].
SHARED_STATE = re.compile(
    r" [^Uw] (__cxa_get_globals|std::locale::locale\(\)|std::ios_base::Init::Init\(\)"
    r"|std::(__cxx11::)?(ctype|numpunct|collate)<char>::id|std::_V2::system_category\(\))$",
    re.MULTILINE,
)


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def refuse_a_second_libstdcxx(binaries: list[Path]) -> None:
    for binary in binaries:
        if found := SHARED_STATE.search(run("nm", "--demangle", binary)):
            sys.exit(f"{binary.name} has a copy of libstdc++'s {found[1]}, which must be shared.")


def set_search_paths(tree: Path, binaries: list[Path]) -> None:
    """Drops those of the build folder. auditwheel adds the one to the bundled libraries."""
    for binary in binaries:
        # Removing alone would leave the old text in the file.
        run("patchelf", "--set-rpath", "", binary)
        run("patchelf", "--remove-rpath", binary)
    run("patchelf", "--set-rpath", "$ORIGIN/../../pyarrow", tree / "headrace/lib/arrow.so")


def main(plain: Path, folders: list[str], scratch: Path) -> Path:
    run("wheel", "unpack", "--dest", scratch, plain)
    [tree] = scratch.iterdir()
    own = [
        path
        for pattern in ("headrace/_C.*.so", "headrace/lib/*", "*.data/scripts/*")
        for path in tree.glob(pattern)
    ]
    compiled_here = [path for path in WORK.glob("debian/usr/lib/*.so.*") if not path.is_symlink()]
    refuse_a_second_libstdcxx(own + compiled_here)
    # It is opened by name, so auditwheel would not know of it.
    soxr = tree / "headrace.libs/libsoxr.so.0"
    soxr.parent.mkdir()
    shutil.copy(WORK / "libraries/lib" / soxr.name, soxr)
    set_search_paths(tree, [*own, soxr])
    [information] = tree.glob("*.dist-info")
    write_notices(WORK, information / "licenses/bundled")
    run("wheel", "pack", "--dest-dir", scratch, tree)

    options = ["--plat", PLATFORM, "--only-plat", "--strip", "--wheel-dir", str(ROOT / "dist")]
    # Nothing of this machine's own may get in.
    options += ["--ldpaths", os.pathsep.join([*folders, str(SYSROOT / "lib64")])]
    # These are pyarrow's, and only the command opens them, when it meets such a file.
    options += ["--exclude", "libarrow.so.*", "--exclude", "libparquet.so.*"]
    run("auditwheel", "repair", *options, scratch / plain.name)
    return ROOT / "dist" / plain.name.replace("linux_x86_64", PLATFORM)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        print(main(Path(sys.argv[1]), sys.argv[2:], Path(folder)))
