"""Small archives and images, written by Python's own modules and Pillow."""

import io
import random
import subprocess
import tarfile
import zipfile

from PIL import Image

from headrace.datapipes import LoadFilesFromDisk


def write_tar(path, members, mode="w", **options):
    """`members` is a dict or a list of pairs, of names and bytes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, mode, **options) as tar:
        for name, data in members.items() if isinstance(members, dict) else members:
            info = tarfile.TarInfo(name)
            info.size = len(data)
            tar.addfile(info, io.BytesIO(data))
    return path


def write_zip(path, members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return path


def shell(command, folder):
    subprocess.run(command, shell=True, cwd=folder, check=True)


def write_files(root, files):
    for name, data in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data)
    return root


def image_bytes(seed, size=(24, 16), kind="PNG"):
    pixels = random.Random(seed).randbytes(size[0] * size[1] * 3)
    file = io.BytesIO()
    Image.frombytes("RGB", size, pixels).save(file, kind)
    return file.getvalue()


def opened(*paths):
    return LoadFilesFromDisk([str(path) for path in paths])


def members_of(path, **options):
    """What headrace reads in an archive, as pairs of a name and bytes."""
    return [
        (name.removeprefix(f"{path}/"), stream.read())
        for name, stream in opened(path).read_from_archive(**options)
    ]
