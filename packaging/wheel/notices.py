"""Gathers the licence notices of the packages from which scripts/wheel takes libraries."""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

INTRODUCTION = """\
# The libraries that this wheel was built with

The notices of each package are in the folder of its name, and `common` has the licences that they
refer to. No library was changed, but for its name and search path. Each is a shared library in
`headrace.libs`, which you may replace, or else is compiled in, as ../licenses/README.md says.

A package of conda-forge holds its recipe, with the address of its source, in `info/recipe`. That of
a Debian package is had with `apt-get source`.

| package | version | from | shared libraries, where needed |
|---|---|---|---|
"""
COMMON = ("Apache-2.0", "GPL-2", "GPL-3", "LGPL-2.1")


class Package(NamedTuple):
    name: str
    version: str
    origin: str
    files: list[str]
    notices: list[Path]


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def from_conda(prefix: Path) -> Iterator[Package]:
    for record in sorted(prefix.glob("conda-meta/*.json")):
        about = json.loads(record.read_text())
        name, licence = about["name"], about["license"]
        if "GPL" in licence.replace("LGPL", "") and "GCC-exception" not in licence:
            sys.exit(f"{name} is under {licence}, and may not be in the wheel.")
        notices = files_in(Path(about["extracted_package_dir"], "info/licenses"))
        notices += [prefix / file for file in about["files"] if file.startswith("share/licenses/")]
        origin = f"conda-forge, build {about['build']} ({licence})"
        yield Package(name, about["version"], origin, about["files"], notices)


def from_debian(root: Path) -> Iterator[Package]:
    for archive in sorted(root.glob("packages/*.deb")):
        name, version = archive.name.split("_")[:2]
        files = subprocess.check_output(["dpkg-deb", "--contents", archive], text=True).split()
        yield Package(name, version, "Debian", files, [root / f"usr/share/doc/{name}/copyright"])
    for description in sorted(root.glob("packages/*.dsc")):
        name, version = description.stem.split("_")
        files = (root / f"packages/built/{name}/install_manifest.txt").read_text().split()
        notices = list(root.glob(f"packages/{name}-*/debian/copyright"))
        yield Package(name, version, "Debian's source", files, notices)


def from_intel(prefix: Path) -> Package:
    [record] = prefix.glob("lib/*/site-packages/onednn_cpu_gomp-*.dist-info")
    name, version = record.stem.split("-")
    notices = files_in(prefix / "share/doc/onednn")
    return Package(name, version, "Intel, on PyPI (Apache-2.0)", ["libdnnl.so.2"], notices)


def library_names(files: Iterable[str]) -> list[str]:
    names = (Path(file).name for file in files)
    return sorted(
        {name.split(".")[0] for name in names if name.startswith("lib") and ".so" in name}
    )


def write_notices(work: Path, target: Path) -> None:
    packages = [*from_conda(work / "libraries"), *from_debian(work / "debian")]
    packages.append(from_intel(work / "onednn"))
    text = INTRODUCTION
    for package in sorted(packages):
        if not package.notices:
            sys.exit(
                f"{package.name} has no notices. If micromamba's cache was cleaned, remove {work}."
            )
        (target / package.name).mkdir(parents=True)
        for notice in package.notices:
            shutil.copyfile(notice, target / package.name / notice.name)
        libraries = ", ".join(library_names(package.files))
        text += f"| {package.name} | {package.version} | {package.origin} | {libraries} |\n"
    (target / "common").mkdir()
    for name in COMMON:
        shutil.copyfile(Path("/usr/share/common-licenses", name), target / "common" / name)
    (target / "README.md").write_text(text)
