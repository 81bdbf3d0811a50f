"""What a shell's user expects of any command."""

import contextlib
import json
import os
import pty
import re
import shlex
import subprocess
from pathlib import Path

import pytest

import headrace as hr
from support.archives import write_files
from support.command import photo, program, refusal, run

COMMANDS = ["convert", "join", "inspect", "verify", "index", "preview", "bench", "completion"]


def on_a_terminal(*words, **env):
    ours, theirs = pty.openpty()
    env = {k: v for k, v in os.environ.items() if k != "NO_COLOR"} | {"TERM": "xterm"} | env
    shown = b""
    with subprocess.Popen(
        [program(), *map(str, words)], stdout=subprocess.DEVNULL, stderr=theirs, env=env
    ):
        os.close(theirs)
        with contextlib.suppress(OSError):
            while more := os.read(ours, 4096):
                shown += more
    os.close(ours)
    return shown.decode()


def test_help_has_examples_and_the_manual_has_every_flag():
    assert run("--version").stdout == f"headrace {hr.__version__}\n"
    manual = (Path(__file__).parents[2] / "docs/command.md").read_text()
    for command in COMMANDS:
        assert command in run("--help").stdout
        help = run(command, "--help").stdout
        assert f"headrace {command}" in help.partition("Examples:")[2]
        assert [flag for flag in re.findall(r"--[a-z-]+", help) if flag not in manual] == []


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "a command is needed"),
        ("convrt a b", "Did you mean convert?"),
        ("convert a b --shufle", "Did you mean --shuffle?"),
        ("convert a b --shard_size=5", "Did you mean --shard-size?"),
        ("convert a b -resume", "Did you mean --resume?"),
        ("convert a", "a source and a destination"),
        ("convert a b --shard-size 5XB", "a size such as"),
        ("convert a b --shard-samples -1", "--shard-samples"),
        ("convert a b --split train=0.9,val=0.2", "add up to 1.1"),
        ("convert a b --split ../x=1", "shares such as"),
        ("convert a b --part 4/4", "from 0 to N-1"),
        ("convert a b --part 0/2 --dedup", "--part cannot"),
        ("convert a b --format rar", "rar"),
        ("convert a b --format zip,tar", "one container"),
        ("convert a b --labels x.csv", "--labels-on"),
        ("verify a --limit pixels=1", "image_pixels"),
        ("preview a -o x.gif", ".png or .html"),
    ],
)
def test_a_wrong_line_exits_with_2_and_says_why(line, words, tmp_path):
    assert words in refusal(*line.split(), code=2, cwd=tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_failure_exits_with_1_and_is_json_if_asked(tmp_path, source):
    done = run("inspect", tmp_path / "missing", "--json", code=1)
    assert "missing" in json.loads(done.stdout)["error"]
    wrong = run("inspect", source, "--sample", 1, "--json", code=2)
    assert "--samples" in json.loads(wrong.stdout)["error"]
    assert "image_pixels" in run("verify", source, "--limit", "image_pixels=100", code=1).stdout
    with open("/dev/full", "w") as full:
        assert subprocess.run([program(), "inspect", source], stdout=full).returncode == 1


def test_an_error_that_names_an_option_of_python_names_the_flag_too(source, out):
    run("convert", source, out, "--split", "train=0.5,val=0.5")
    assert "--from-split" in refusal("inspect", out)
    assert "Checked 12 samples" in run("verify", out).stdout


def test_progress_and_colour_appear_only_on_a_terminal(source, tmp_path):
    bench = ["bench", source, "--seconds", 0.15, "--workers", 1]
    assert re.search(r"\[#+ *\] \d of 3 +\d+/s +\d:\d\d left", on_a_terminal(*bench))
    assert run(*bench).stderr == ""
    assert "\x1b[1;31merror" in on_a_terminal("inspect", tmp_path / "missing")
    assert "\x1b[1" not in on_a_terminal("inspect", tmp_path / "missing", NO_COLOR="1")
    assert "\x1b" not in refusal("inspect", tmp_path / "missing")


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("headrace in", ["inspect", "index"]),
        ("headrace convert a --shard", ["--shard-size", "--shard-samples"]),
        ("headrace convert --format t", ["tar", "tar.zst", "tfrecord"]),
        ("headrace verify --shard", []),
    ],
)
def test_bash_completes_commands_flags_and_choices(line, offered):
    script = f"""
        source <(headrace completion bash)
        COMP_WORDS=({line}); COMP_CWORD={len(line.split()) - 1}
        _headrace; echo "${{COMPREPLY[@]}}"
    """
    assert subprocess.check_output(["bash", "-c", script], text=True).split() == offered


def test_fish_and_zsh_take_their_scripts():
    script = "headrace completion fish | source; complete -C 'headrace convert --on-error '"
    assert sorted(subprocess.check_output(["fish", "-Nc", script], text=True).split()[::6]) == [
        "raise",
        "skip",
    ]
    script = (
        "autoload compinit; compinit -Du; source <(headrace completion zsh); echo $_comps[headrace]"
    )
    assert "_headrace" in subprocess.check_output(["zsh", "-fc", script], text=True)


def test_the_lines_of_the_manual_run(tmp_path):
    names = [f"{kind}/{i}.jpg" for kind in ("cat", "dog") for i in range(10)]
    write_files(tmp_path / "photos", {name: photo(i) for i, name in enumerate(names)})
    (tmp_path / "labels.csv").write_text(
        "file,label\n" + "".join(f"{name},pet\n" for name in names)
    )
    manual = (Path(__file__).parents[2] / "docs/command.md").read_text()
    lines = re.findall(r"^headrace (.*)", manual, re.MULTILINE)
    assert len(lines) > 8
    for line in lines:
        run(*shlex.split(line, comments=True), cwd=tmp_path)
