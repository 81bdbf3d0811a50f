"""Commands, flags, choices and the fields of reports may be added to, but none may go.

Run this file as a program to add the new ones to command_surface.txt.
"""

import re
import subprocess
import tempfile
from pathlib import Path

from support.archives import write_files
from support.command import photo, photos, report, run

ROOT = Path(__file__).parents[2]
RECORD = Path(__file__).with_name("command_surface.txt")
LITE = ROOT / "build/lite/headrace-lite"
# The keys of these are the dataset's own words.
OPEN_ENDED = {"fields", "types", "classes", "image_shapes", "splits"}
TYPES = {bool: "bool", int: "number", float: "number", str: "text", list: "list", dict: "object"}


def flags():
    """From the script for fish, which has each flag, whether it takes a value, and its choices."""
    script = run("completion", "fish").stdout
    for command in re.findall(r"__fish_use_subcommand -a (\S+)", script):
        yield f"headrace {command}"
        for short in re.findall(r"^  (-[a-z]),", run(command, "--help").stdout, re.MULTILINE):
            yield f"headrace {command} {short}"
    pattern = r"_from (\w+)' -l (\S+)( -r)?(?: -x -a '(.*?)')? -d"
    for command, flag, valued, choices in re.findall(pattern, script):
        for value in choices.split() or ["VALUE" if valued else ""]:
            yield f"headrace {command} --{flag} {value}".strip()
    usage = subprocess.check_output([LITE, "--help"], text=True)
    yield from re.findall(r"^  (headrace-lite(?: \S+)+)", usage, re.MULTILINE)


def fields(value, path=""):
    if isinstance(value, dict):
        for key, item in value.items():
            name = f"{path}.{'*' if path.rpartition('.')[2] in OPEN_ENDED else key}"
            yield f"{name}: {TYPES[type(item)]}"
            yield from fields(item, name)
    elif isinstance(value, list):
        for item in value:
            yield from fields(item, path + "[]")


def reports(folder):
    write_files(folder / "good", photos())
    write_files(folder / "bad", {"a/0.jpg": photo(0, 200, 200), "a/1.jpg": b"\xff\xd8\xff"})
    run("convert", "good", "parts", "--part", "0/2", cwd=folder)
    run("convert", "good", "parts", "--part", "1/2", cwd=folder)
    for title, line in [
        ("convert", "convert good split --split a=0.5,b=0.5"),
        ("convert", "convert bad small --resize 8 --on-error skip"),
        ("join", "join parts"),
        ("inspect", "inspect bad"),
        ("verify", "verify bad"),
        ("index", "index parts"),
        ("index --seek", "index --seek bad"),
        ("preview", "preview bad -o page.html"),
        ("bench", "bench good --seconds 0.01 --workers 1 --size 8"),
        ("verify", "verify absent"),
    ]:
        for field in fields(report(*line.split(), cwd=folder, code=None)):
            yield f"headrace {title} --json {field}"


def surface(folder):
    return {*flags(), *reports(folder)}


def test_no_command_flag_choice_or_field_has_gone(tmp_path):
    recorded = set(RECORD.read_text().splitlines())
    assert len(recorded) > 200
    assert recorded - surface(tmp_path) == set()


def test_the_manual_has_each_field():
    manual = (ROOT / "docs/command.md").read_text()
    named = set(re.findall(r"--json \S*\.(?<!stages\.)(\w+):", RECORD.read_text()))
    assert {name for name in named if f"`{name}`" not in manual} == set()


def test_a_conversion_that_is_already_whole_reports_the_same_fields(source, out):
    first = report("convert", source, out)
    assert report("convert", source, out, "--resume").keys() == first.keys()
    assert report("convert", source, out, "--resume", "--dry-run").keys() == first.keys()


def test_the_lite_command_has_the_same_exit_codes(tmp_path):
    def code(*words, stdout=subprocess.DEVNULL):
        return subprocess.run([LITE, *words], stdout=stdout, stderr=subprocess.DEVNULL).returncode

    assert [code("run", "--help"), code("show", tmp_path / "absent"), code("shw")] == [0, 1, 2]
    with open("/dev/full", "w") as full:
        assert code("--version", stdout=full) == 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        lines = surface(Path(scratch)) | set(RECORD.read_text().splitlines())
    RECORD.write_text("".join(line + "\n" for line in sorted(lines)))
