"""SummaryWriter, read back with TensorBoard and compared with PyTorch's."""

import io
import math
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.utils.tensorboard
from PIL import Image
from tensorboard.backend.event_processing import event_accumulator, plugin_event_multiplexer
from tensorboard.backend.event_processing.data_provider import MultiplexerDataProvider
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader
from tensorboard.context import RequestContext
from tensorboard.plugins.base_plugin import TBContext
from tensorboard.plugins.hparams import api_pb2, backend_context, list_session_groups
from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData

import headrace as hr
from headrace.utils.tensorboard import SummaryWriter

RANDOM = np.random.default_rng(0)


def runs_in(folder):
    """The events with a summary, by run."""
    runs = {}
    for path in sorted(folder.rglob("*tfevents*")):
        events = [it for it in LegacyEventFileLoader(str(path)).Load() if it.HasField("summary")]
        runs.setdefault(str(path.parent.relative_to(folder)), []).extend(events)
    return runs


def curve(folder, tag):
    reader = event_accumulator.EventAccumulator(str(folder)).Reload()
    return [(point.step, point.value) for point in reader.Scalars(tag)]


def by_both(folder, write):
    for name, kind in ("ours", SummaryWriter), ("theirs", torch.utils.tensorboard.SummaryWriter):
        with kind(folder / name) as writer:
            write(writer)
    return runs_in(folder / "ours"), runs_in(folder / "theirs")


def value_by_both(folder, write):
    return [runs["."][0].summary.value[0] for runs in by_both(folder, write)]


def test_scalars_and_text_are_pytorchs_events(tmp_path):
    def write(writer):
        values = [
            0,
            0.1,
            -math.inf,
            True,
            np.float16(2),
            np.array([3]),
            torch.ones(1).requires_grad_(),
        ]
        for step, value in enumerate(values, -1):
            writer.add_scalar("loss/träin 100%", value, step * 2**33, 5.5)
        writer.add_scalar("new", 0.1, torch.tensor(4), 6, new_style=True)
        writer.add_scalar("wide", 0.1, None, 7, new_style=True, double_precision=True)
        writer.add_scalars("a/b", {"x": 1, "y/z": 2.5}, 3, 8)
        writer.add_text("note", "# größe\n\0" * 40, 1, 9)
        writer.add_histogram_raw("raw", 0, 3, 4, 6, 14, [1, 2, 3], [1, 0, 3], 2, 10)

    ours, theirs = by_both(tmp_path, write)
    assert ours.keys() == {".", "a_b_x", "a_b_y/z"} and len(ours["."]) == 11
    assert ours == theirs


@pytest.mark.parametrize("dtype", ["uint8", "float32", "float64", "bool", "int64"])
@pytest.mark.parametrize(
    ("shape", "formats"),
    [
        ((3, 5, 7), "CHW"),
        ((1, 5, 7), "CHW"),
        ((5, 7, 4), "hwc"),
        ((7, 5), "WH"),
        ((3, 3, 5, 7), "NCHW"),
        ((11, 5, 7, 1), "NHWC"),
    ],
)
def test_images_have_pytorchs_pixels(tmp_path, shape, formats, dtype):
    low, high = (0, 256) if dtype == "uint8" else (-0.5, 1.5)
    pixels = RANDOM.uniform(low, high, shape).astype(dtype)[::-1]
    method = "add_images" if "N" in formats else "add_image"
    values = value_by_both(tmp_path, lambda w: getattr(w, method)("i", pixels, dataformats=formats))
    decoded = [np.array(Image.open(io.BytesIO(it.image.encoded_image_string))) for it in values]
    np.testing.assert_array_equal(*decoded, strict=True)
    for value in values:
        value.image.ClearField("encoded_image_string")
    assert values[0] == values[1]


@pytest.mark.parametrize(
    "options",
    [
        *(
            {"bins": rule}
            for rule in ("tensorflow", "auto", "fd", "rice", "scott", "sqrt", "sturges")
        ),
        {"bins": 1},
        {"bins": 30},
        {"bins": [-1, 0, 0, 2.5, 3]},
        {"bins": 7, "max_bins": 3},
        {"max_bins": 100},
    ],
    ids=str,
)
def test_histograms_have_pytorchs_buckets(tmp_path, options):
    samples = [RANDOM.normal(size=(40, 25)), RANDOM.exponential(size=99) ** 3, np.full(5, 3)]
    samples += [
        np.arange(-4, 9, dtype="int8"),
        np.zeros(()),
        RANDOM.normal(size=9).astype("float32"),
    ]

    def write(writer):
        for values in samples:
            writer.add_histogram("h", values, **options)

    ours, theirs = by_both(tmp_path, write)
    assert len(ours["."]) == len(samples)
    for events in zip(ours["."], theirs["."], strict=True):
        found, wanted = (event.summary.value[0].histo for event in events)
        for name in wanted.DESCRIPTOR.fields_by_name:
            np.testing.assert_allclose(
                getattr(found, name), getattr(wanted, name), 1e-12, 0, err_msg=name
            )


def test_values_that_are_not_finite_are_in_no_bucket(tmp_path):
    values = np.array([1, math.nan, -2, math.inf])
    ours, theirs = value_by_both(tmp_path, lambda writer: writer.add_histogram("h", values))
    assert sum(ours.histo.bucket) == 2 and str(ours) == str(theirs)


def test_our_tensors_are_taken_in_any_form(tmp_path):
    x = hr.tensor([[0.0, 1.0], [0.5, math.nan]], requires_grad=True)
    with SummaryWriter(tmp_path) as writer:
        writer.add_scalar("s", x[1, 0], hr.tensor(3))
        for form in (x.T, x.bfloat16(), x.detach().to_sparse(), x.detach().rename("a", "b")):
            writer.add_histogram("h", form, bins=hr.tensor([0, 0.7, 1]))
        writer.add_image("i", x.T, dataformats="HW")
    _, *histograms, image = (event.summary.value[0] for event in runs_in(tmp_path)["."])
    assert curve(tmp_path, "s") == [(3, 0.5)]
    assert [list(it.histo.bucket) for it in histograms] == [[0, 2, 1]] * 4
    pixels = np.array(Image.open(io.BytesIO(image.image.encoded_image_string)))
    assert pixels[..., 0].tolist() == [[0, 127], [255, 0]]


def test_hparams_without_bools_are_pytorchs(tmp_path):
    hparams = {"lr": 0.1, "layers": 3, "name": "ä", "unset": None, "decay": torch.tensor([2.0])}
    domains = {"lr": [0.1, 0.2], "name": ["ä", "b"]}
    both = by_both(tmp_path, lambda w: w.add_hparams(hparams, {"acc": 0.5}, domains, "one/two", 4))

    def parsed(event):
        (value,) = event.summary.value
        content = HParamsPluginData.FromString(value.metadata.plugin_data.content)
        value.metadata.plugin_data.ClearField("content")
        return event.step, value, content

    ours, theirs = ([parsed(event) for event in runs["one/two"]] for runs in both)
    assert len(ours) == 4 and ours == theirs


def test_the_hparams_page_sees_each_type_as_its_own(tmp_path):
    with SummaryWriter(tmp_path) as writer:
        for on in (False, np.True_):
            hparams = {"bias": on, "depth": int(on), "name": str(on), "rate": hr.tensor(0.5)}
            writer.add_hparams(hparams, {"accuracy": 0.25 + on}, {"bias": [False, True]})
    runs = plugin_event_multiplexer.EventMultiplexer().AddRunsFromDirectory(str(tmp_path)).Reload()
    page = backend_context.Context(
        TBContext(data_provider=MultiplexerDataProvider(runs, str(tmp_path)))
    )
    request = api_pb2.ListSessionGroupsRequest(
        slice_size=9, allowed_statuses=[api_pb2.STATUS_SUCCESS]
    )
    groups = list_session_groups.Handler(RequestContext(), page, "", request).run().session_groups
    rows = {
        group.metric_values[0].value: {
            name: (it.WhichOneof("kind"), getattr(it, it.WhichOneof("kind")))
            for name, it in group.hparams.items()
        }
        for group in groups
    }
    assert rows == {
        0.25 + on: {
            "bias": ("bool_value", on),
            "depth": ("number_value", int(on)),
            "name": ("string_value", str(on)),
            "rate": ("number_value", 0.5),
        }
        for on in (False, True)
    }
    metadata = page.hparams_metadata(RequestContext(), "")
    experiment = next(iter(metadata.values()))["_hparams_/experiment"]
    infos = HParamsPluginData.FromString(experiment).experiment.hparam_infos
    types = [api_pb2.DataType.Name(info.type).removeprefix("DATA_TYPE_") for info in infos]
    assert types == ["BOOL", "FLOAT64", "STRING", "FLOAT64"]


def test_no_text_leads_out_of_the_folder(tmp_path):
    folder = tmp_path / "a" / "b" / "logs"
    names = [
        "..",
        "../../x",
        "x/../../../y",
        str(tmp_path / "z"),
        "n\0l",
        "x//y",
        "x/y",
        "x/./y",
        "{}%s",
    ]
    with SummaryWriter(folder) as writer:
        for name in names:
            writer.add_scalar(name, 1)
            writer.add_scalars("..", {name: 2})
            writer.add_hparams({name: name}, {name: 3}, run_name=name)
    assert all(path.is_relative_to(folder) for path in tmp_path.rglob("*tfevents*"))
    runs = runs_in(folder)
    assert len(runs) == 1 + 2 * len(names)
    assert [event.summary.value[0].tag for event in runs["."]] == names


def test_hparams_may_share_the_writers_own_run(tmp_path):
    with SummaryWriter(tmp_path) as writer:
        writer.add_hparams({"a": 1}, {"loss": 2}, run_name=".")
        writer.add_scalar("loss", 1, 1)
    assert len([*tmp_path.iterdir()]) == 1 and curve(tmp_path, "loss") == [(0, 2), (1, 1)]


def test_events_show_at_once_and_after_closing_and_resuming(tmp_path):
    writer = SummaryWriter(tmp_path)
    for step in range(4):
        writer.add_scalar("loss", step, step)
        assert len(curve(tmp_path, "loss")) == step + 1
        writer.flush()
        writer.close()
    with SummaryWriter(tmp_path, purge_step=2) as resumed:
        resumed.add_scalar("loss", 9, 2)
    assert curve(tmp_path, "loss") == [(0, 0), (1, 1), (2, 9)]


def test_the_default_folder_has_the_date_and_stays_put(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with SummaryWriter(comment="_lr=1", filename_suffix=".mine") as writer:
        monkeypatch.chdir(tmp_path / "runs")
        writer.add_scalars("a", {"b": 1})
    assert re.fullmatch(r"runs/[A-Z][a-z]{2}\d\d_\d\d-\d\d-\d\d_.+_lr=1", writer.get_logdir())
    assert len([*(tmp_path / writer.log_dir).rglob("events.out.tfevents.*.mine")]) == 2


def test_threads_may_share_a_writer(tmp_path):
    with SummaryWriter(tmp_path) as writer, ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda step: writer.add_scalar("s", step, step), range(400)))
    assert sorted(event.step for event in runs_in(tmp_path)["."]) == [*range(400)]


def test_a_full_disk_loses_only_the_event_that_does_not_fit(tmp_path):
    program = f"""
import errno, os, resource, sys
from headrace.utils.tensorboard import SummaryWriter
writer = SummaryWriter({str(tmp_path)!r})
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
try:
    writer.add_text("long", "x" * 2000)
except OSError as error:
    assert error.errno == errno.EFBIG and "tfevents" in error.filename
    writer.add_scalar("after", 1)
assert not {{"tensorboard", "google.protobuf", "torch"}} & sys.modules.keys()
os._exit(0)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
    assert curve(tmp_path, "after") == [(0, 1)]


BAD_CALLS = [
    (TypeError, "tag must be a str", lambda w: w.add_scalar(1, 1)),
    (UnicodeError, "surrogate", lambda w: w.add_scalar("\udc80", 1)),
    (TypeError, "scalar_value", lambda w: w.add_scalar("a", "1")),
    (ValueError, r"shape \[2\]", lambda w: w.add_scalar("a", hr.ones(2))),
    (ValueError, "global_step", lambda w: w.add_scalar("a", 1, 2**63)),
    (TypeError, r"tag_scalar_dict\['c'\]", lambda w: w.add_scalars("a", {"b": 1, "c": 1j})),
    (ValueError, "each of the 2 dimensions", lambda w: w.add_image("a", hr.ones(3, 3))),
    (ValueError, "'HHW'", lambda w: w.add_image("a", hr.ones(3, 3, 3), dataformats="HHW")),
    (ValueError, "channels, not 9", lambda w: w.add_image("a", hr.ones(9, 9, 3))),
    (ValueError, "empty", lambda w: w.add_images("a", hr.ones(0, 3, 2, 2))),
    (ValueError, "empty", lambda w: w.add_histogram("a", [])),
    (ValueError, "complex", lambda w: w.add_histogram("a", hr.tensor([1j]))),
    (ValueError, "no value lies", lambda w: w.add_histogram("a", [math.nan])),
    (ValueError, "from 1 to inf", lambda w: w.add_histogram("a", [1, math.inf], bins=3)),
    (ValueError, "bins", lambda w: w.add_histogram("a", [1], bins=0)),
    (ValueError, "bins", lambda w: w.add_histogram("a", [1], bins=2**40)),
    (ValueError, "rise", lambda w: w.add_histogram("a", [1], bins=[2, 0])),
    (ValueError, "'stone'", lambda w: w.add_histogram("a", [1], bins="stone")),
    (ValueError, "max_bins", lambda w: w.add_histogram("a", [1], max_bins=0)),
    (ValueError, "bucket_counts", lambda w: w.add_histogram_raw("a", 0, 1, 1, 1, 1, [1], [])),
    (TypeError, "text_string", lambda w: w.add_text("a", b"text")),
    (TypeError, "hparam_dict must be a dict", lambda w: w.add_hparams([], {})),
    (ValueError, r"hparam_dict\['a'\]", lambda w: w.add_hparams({"a": [1]}, {})),
    (TypeError, "domain of 'a'", lambda w: w.add_hparams({"a": True}, {}, {"a": [0, 1]})),
    (TypeError, "'b' has a domain", lambda w: w.add_hparams({"a": 1}, {}, {"b": [1]})),
]


@pytest.mark.parametrize(("kind", "cause", "call"), BAD_CALLS)
def test_a_bad_call_is_explained_and_writes_nothing(tmp_path, kind, cause, call):
    with SummaryWriter(tmp_path) as writer, pytest.raises(kind, match=cause):
        call(writer)
    assert runs_in(tmp_path) == {".": []}


def test_a_bad_place_is_explained(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("file").touch()
    with pytest.raises(NotADirectoryError, match="file/logs"):
        SummaryWriter("file/logs")
    with pytest.raises(ValueError, match="local folder"):
        SummaryWriter("file://logs")
    with pytest.raises(ValueError, match="filename_suffix"):
        SummaryWriter("logs", filename_suffix="/x")
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


def test_the_last_step_and_a_tensor_as_the_number_of_bins_are_taken(tmp_path):
    with SummaryWriter(tmp_path) as writer:
        writer.add_histogram("a", np.arange(6), 2**63 - 1, bins=hr.tensor(2))
    (event,) = runs_in(tmp_path)["."]
    assert event.step == 2**63 - 1 and list(event.summary.value[0].histo.bucket) == [0, 3, 3]
