"""Conversions that are stopped, and destinations that are in use."""

import itertools
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import headrace as hr
from support.archives import write_files
from support.command import photo, photos, program, refusal, report, run, tree

FAULTS = {"kill": str(signal.SIGKILL.value), "ctrl-c": str(signal.SIGINT.value), "full": "full"}


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    library = tmp_path_factory.mktemp("faults") / "faults.so"
    code = Path(__file__).with_name("faults.c")
    subprocess.run(["gcc", "-shared", "-fPIC", "-w", code, "-o", library], check=True)
    return lambda fault, step: {
        "LD_PRELOAD": str(library),
        "FAULT": FAULTS[fault],
        "FAULT_AT": str(step),
    }


def opened(folder, splits):
    """What a reader sees of each split: its samples, or None if it is refused."""
    seen = []
    for split in splits:
        try:
            dataset = hr.datasets.open(folder / split)
            seen.append([(s["__key__"], s["jpg"]) for s in dataset])
        except (hr.DataError, FileNotFoundError):
            seen.append(None)
    return seen


@pytest.mark.parametrize(
    ("fault", "flags", "replaces"),
    [
        ("kill", "--shuffle --dedup --split train=0.6,val=0.4", False),
        ("kill", "--shuffle --split train=0.6,val=0.4", True),
        pytest.param("kill", "--format folder", True, marks=pytest.mark.long),
        ("kill", "--format folder", False),
        ("kill", "--format tar.zst --resize 16", False),
        ("ctrl-c", "--format zip", False),
        ("full", "--format tfrecord", False),
        ("full", "", True),
    ],
)
def test_a_fault_at_any_step_leaves_nothing_false_and_resumes_to_the_same_bytes(
    fault, flags, replaces, faulty, tmp_path, out
):
    files = photos(7) | {"owl/copy.jpg": photo(2), "owl/a.b.jpg": photo(9)}
    source = write_files(tmp_path / "in", files)
    flags = [*flags.split(), "--shard-samples", 4]
    splits = ["train", "val"] if "--split" in flags else [""]
    run("convert", source, tmp_path / "whole", *flags)
    expected = tree(tmp_path / "whole")
    truths = [opened(tmp_path / "whole", splits), [None] * len(splits)]
    if replaces:
        run("convert", write_files(tmp_path / "other", photos(14, "xy")), tmp_path / "old", *flags)
        truths.append(opened(tmp_path / "old", splits))
        flags.append("--overwrite")

    for step in itertools.count(1):
        shutil.rmtree(out, ignore_errors=True)
        if replaces:
            shutil.copytree(tmp_path / "old", out)
        done = run("convert", source, out, *flags, env=faulty(fault, step), code=None)
        if done.returncode == 0:
            break
        assert done.returncode == (1 if fault == "full" else -int(FAULTS[fault])), done.stderr
        assert fault != "full" or "No space left" in done.stderr
        for seen, *allowed in zip(opened(out, splits), *truths):
            assert seen in allowed, step
        run("convert", source, out, *flags, "--resume")
        assert tree(out) == expected, step
    assert step > 10
    assert tree(source) == dict(sorted(files.items()))


def test_resuming_does_not_write_finished_shards_again(source, out, faulty):
    flags = ["--shard-samples", 2]
    run("convert", source, out, *flags, env=faulty("kill", 25), code=-signal.SIGKILL)
    first = (out / "shard-000000.tar").stat()
    assert "unfinished" in refusal("convert", source, out, *flags)
    assert "--shuffle was 'off'" in refusal("convert", source, out, *flags, "--resume", "--shuffle")
    write_files(source, {"cat/new.jpg": photo(50)})
    assert "the source was" in refusal("convert", source, out, *flags, "--resume")
    (source / "cat/new.jpg").unlink()
    assert report("convert", source, out, *flags, "--resume")["written"] == 12
    assert (out / "shard-000000.tar").stat().st_ino == first.st_ino
    assert "Already wrote 12" in run("convert", source, out, *flags, "--resume").stdout
    assert "holds another dataset" in refusal("convert", source, out, "--resume")


def test_a_table_cannot_resume_from_another_root_or_overwrite_its_own_files(source, out, tmp_path):
    table = tmp_path / "table.csv"
    table.write_text("path,label\ncat/000.jpg,a\ncat/late.jpg,b\n")
    other = write_files(tmp_path / "other", {"cat/000.jpg": photo(5), "cat/late.jpg": photo(6)})
    refusal("convert", table, out, "--root", source, "--format", "folder")
    assert "the way it is read" in refusal(
        "convert", table, out, "--root", other, "--format", "folder", "--resume"
    )

    run("convert", other, tmp_path / "loose", "--format", "folder")
    before = tree(tmp_path / "loose")
    words = ["convert", table, tmp_path / "loose", "--root", tmp_path / "loose", "--overwrite"]
    assert "apart" in refusal(*words, code=2)
    assert before.items() <= tree(tmp_path / "loose").items()


def test_overwrite_starts_an_unfinished_conversion_again(source, out, faulty, tmp_path):
    run("convert", source, out, "--shard-samples", 2, env=faulty("kill", 25), code=-signal.SIGKILL)
    run("convert", source, out, "--overwrite")
    run("convert", source, tmp_path / "fresh")
    assert tree(out) == tree(tmp_path / "fresh")


def test_overwrite_removes_only_what_the_manifest_lists(source, out, tmp_path):
    run("convert", source, out, "--shard-samples", 2)
    mine = {"notes.txt": b"mine", "shard-000099.tar": b"mine too", "cat/keep.jpg": b"and this"}
    before = tree(write_files(out, mine))
    assert "--overwrite" in refusal("convert", source, out)
    write_files(source, {"owl/bad.jpg": b"junk"})
    refusal("convert", source, out, "--overwrite", "--resize", 8)
    assert before.items() <= tree(out).items()
    assert len(hr.datasets.open(out)) == 12

    run("convert", source, out, "--overwrite", "--format", "zip")
    run("convert", source, tmp_path / "fresh", "--format", "zip")
    assert tree(out) == tree(tmp_path / "fresh") | mine


def test_a_file_that_no_manifest_lists_is_never_replaced(source, out):
    write_files(out, {"shard-000000.tar": b"mine"})
    assert "not empty" in refusal("convert", source, out)
    assert "in the way" in refusal("convert", source, out, "--overwrite")
    run("convert", source, out, "--overwrite", "--format", "zip")
    assert "in the way" in refusal("convert", source, out, "--overwrite")
    assert (out / "shard-000000.tar").read_bytes() == b"mine"
    (out / "shard-000000.tar").unlink()
    run("convert", source, out, "--resume")
    assert len(hr.datasets.open(out)) == 12


def test_a_split_that_would_be_left_over_is_refused(source, out):
    run("convert", source, out, "--split", "train=0.5,val=0.25,test=0.25")
    assert "test" in refusal("convert", source, out, "--split", "train=0.5,val=0.5", "--overwrite")


def test_the_source_is_never_the_destination(source, out, tmp_path):
    run("convert", source, out)
    (tmp_path / "link").symlink_to(out)
    before = tree(tmp_path)
    for read, written in [
        (out, out),
        (source, source / "shards"),
        (out / "*.tar", tmp_path / "link"),
    ]:
        assert "apart" in refusal("convert", read, written, "--overwrite", code=2)
    assert tree(tmp_path) == before


def test_a_second_writer_is_refused_and_ctrl_c_ends_a_wait(source, out, tmp_path):
    with hr.ShardWriter(out) as writer:
        assert "another process" in refusal("convert", source, out, "--overwrite")
        writer.write({"txt": "kept"})
    assert hr.datasets.open(out)[0]["txt"] == b"kept"

    os.mkfifo(tmp_path / "pipe")
    waiting = subprocess.Popen([program(), "inspect", tmp_path / "pipe"], stderr=subprocess.PIPE)
    with open(tmp_path / "pipe", "wb"):
        waiting.send_signal(signal.SIGINT)
        assert b"stopped" in waiting.communicate(timeout=30)[1]
    assert waiting.returncode == -signal.SIGINT
