"""Checkpoints: what survives, exchange with PyTorch, atomic writes, and files that are refused."""

import collections
import enum
import errno
import io
import json
import math
import os
import random
import signal
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors
import safetensors.torch
import torch

import headrace as hr

GOLDEN = Path(__file__).parent / "golden/checkpoint_v1.safetensors"
DTYPES = [name for name in hr.dtype.__members__ if name != "complex128"]


def raw(tensor):
    """The bytes of either library's tensor."""
    theirs = tensor if isinstance(tensor, torch.Tensor) else torch.from_dlpack(tensor.detach())
    return theirs.flatten().contiguous().view(torch.uint8).numpy().tobytes()


def spelled(it):
    """Equal only for values whose types, orders and bits are the same."""
    if isinstance(it, (hr.Tensor, torch.Tensor)):
        if it.is_sparse:
            return tuple(it.shape), it.is_coalesced(), spelled([it._indices(), it._values()])
        return str(it.dtype).split(".")[-1], tuple(it.shape), it.requires_grad, raw(it)
    if isinstance(it, np.ndarray):
        return it.dtype, it.shape, it.tobytes()
    if isinstance(it, dict):
        return type(it), [spelled(pair) for pair in it.items()]
    if isinstance(it, (list, tuple)):
        return type(it), [spelled(each) for each in it]
    return type(it), repr(it) if isinstance(it, (float, complex)) else it


def encoded(obj):
    file = io.BytesIO()
    hr.save(obj, file)
    return file.getvalue()


def again(obj):
    return hr.load(io.BytesIO(encoded(obj)))


def of_every_dtype():
    rng = np.random.default_rng(0)
    tensors = {}
    for name in DTYPES:
        dtype = getattr(torch, name)
        bits = rng.integers(0, 2 if name == "bool" else 256, (3, 5 * dtype.itemsize), np.uint8)
        tensors[f"layer.{name}"] = torch.from_numpy(bits).view(dtype)
    return tensors | {"scalar": torch.tensor(2.5), "empty": torch.ones(2, 0), 'é"\n': torch.ones(1)}


def test_safetensors_reads_a_state_dict_under_its_own_names(tmp_path):
    theirs = of_every_dtype()
    hr.save({name: hr.from_dlpack(it) for name, it in theirs.items()}, tmp_path / "a")
    found = safetensors.torch.load_file(tmp_path / "a")
    assert spelled(sorted(found.items())) == spelled(sorted(theirs.items()))
    with safetensors.safe_open(tmp_path / "a", "pt") as file:
        assert file.metadata() == {"format": "pt", "headrace.version": "1"}
    assert spelled(hr.load(tmp_path / "a")) == spelled(theirs)


@pytest.mark.parametrize("metadata", [None, {"by": "someone"}])
def test_a_file_of_safetensors_is_a_dict_of_tensors(tmp_path, metadata):
    theirs = of_every_dtype()
    safetensors.torch.save_file(theirs, tmp_path / "a", metadata)
    found = hr.load(str(tmp_path / "a"), map_location="cpu", weights_only=True)
    assert all(type(it) is hr.Tensor for it in found.values())
    assert spelled(sorted(found.items())) == spelled(sorted(theirs.items()))


def test_each_tensor_is_aligned_for_readers_that_map_the_file():
    data = encoded(of_every_dtype())
    length = int.from_bytes(data[:8], "little")
    header = json.loads(data[8 : 8 + length])
    for name, tensor in of_every_dtype().items():
        assert (8 + length + header[name]["data_offsets"][0]) % tensor.itemsize == 0


def test_a_model_goes_to_pytorch_and_back(tmp_path):
    ours, back, theirs = (
        nn.Sequential(nn.Linear(4, 3), nn.Tanh(), nn.Linear(3, 2))
        for nn in (hr.nn, hr.nn, torch.nn)
    )
    hr.save(ours.state_dict(), tmp_path / "ours")
    theirs.load_state_dict(safetensors.torch.load_file(tmp_path / "ours"))
    safetensors.torch.save_file(theirs.state_dict(), tmp_path / "theirs")
    back.load_state_dict(hr.load(tmp_path / "theirs"))
    x = hr.randn(5, 4)
    assert hr.equal(ours(x), back(x))
    torch.testing.assert_close(torch.from_dlpack(ours(x).detach()), theirs(torch.from_dlpack(x)))


def everything():
    x = hr.arange(6.0).view(2, 3)
    return {
        "numbers": [0, -1, 2**63 - 1, -(2**63), 2**63, -(7**40), 1.0, -0.0, 0.1, 1e300, 5e-324],
        "special": (math.inf, -math.inf, math.nan, complex(1, math.inf), True, False, None),
        "text": ["", 'é"\\\n\0', "😀", os.fsdecode(b"\xff"), b"", b"\0\xff"],
        "empty": [{}, [], (), set(), hr.zeros(0, 3)],
        "keys": {0: x, (1, "a"): 2, None: 3, 1.5: 4, b"b": 5, 2**70: 6, "0": x + 1},
        "views": [x.T, x[:, 1], x[0].expand(2, 3), x[1, 1]],
        "wide": hr.tensor([[1 + 2j, 3j]], dtype=hr.complex128).T,
        "tracked": hr.ones(2, dtype=hr.complex128, requires_grad=True),
        "sparse": [x.to_sparse(), hr.sparse_coo_tensor([[1, 1]], [[1j], [2j]], (4, 1))],
        "others": [{1, 2}, frozenset("a"), hr.Size([2, 3]), hr.bfloat16, np.eye(2, dtype="i2")],
        "a": {"b": x + 2},
        "a.b": x + 3,
    }


def test_nested_values_come_back_with_their_types_and_bits(tmp_path):
    hr.save(everything(), tmp_path / "made/here")
    assert spelled(hr.load(tmp_path / "made/here")) == spelled(everything())
    for alone in (*everything().values(), {"__metadata__": hr.ones(1)}, {"": hr.ones(1)}, 10**5000):
        assert spelled(again(alone)) == spelled(alone)
    assert safetensors.torch.load_file(tmp_path / "made/here")["keys.0"].tolist()[1] == [3, 4, 5]


def test_a_file_of_version_1_still_loads():
    assert spelled(hr.load(GOLDEN)) == spelled(everything())


def test_random_trees_come_back():
    rng = random.Random(0)

    def tree(depth):
        kind = rng.randrange(7 if depth else 4)
        if kind < 3:
            number = struct.unpack("d", rng.randbytes(8))[0]
            return [number, rng.getrandbits(rng.randrange(90)) - 99, rng.randbytes(3)][kind]
        if kind == 3:
            return hr.tensor([rng.random()] * rng.randrange(3))
        items = [tree(depth - 1) for _ in range(rng.randrange(5))]
        keys = rng.sample(["a", "a.a", "0", "0.a", "", "a#1", "a#2", 0, 1], len(items))
        return [items, tuple(items), dict(zip(keys, items))][kind - 4]

    for value in (tree(4) for _ in range(300)):
        assert spelled(again(value)) == spelled(value)


def test_subclasses_and_other_libraries_types_come_back_plain():
    tied = hr.nn.Parameter(hr.ones(2))
    given = collections.OrderedDict(a=tied, b=tied, c=np.float32(0.5), d=torch.eye(2).T)
    found = again(given)
    tracked = hr.ones(2, requires_grad=True)
    assert spelled(found) == spelled({"a": tracked, "b": tracked, "c": 0.5, "d": hr.eye(2)})
    assert found["a"].data_ptr() != found["b"].data_ptr()
    assert again(tied * 2).is_leaf


def test_enums_and_other_subclasses_of_scalars_come_back_as_their_values():
    kinds = {int: 2**70, float: 0.5, str: "a", bytes: b"a", complex: 1j}
    given = [enum.Enum("Choice", {"one": it}, type=kind).one for kind, it in kinds.items()]
    assert spelled(again(given)) == spelled(list(kinds.values()))
    theirs = {torch.__version__: torch.bfloat16, np.str_("b"): np.complex128(2j)}
    assert spelled(again(theirs)) == spelled({str(torch.__version__): hr.bfloat16, "b": 2j})


def nested(depth, leaf):
    for level in range(depth):
        leaf = [[leaf], (leaf,), {0: leaf}, {"a": leaf}][level % 4]
    return leaf


def test_what_is_saved_at_the_deepest_level_can_be_loaded():
    deepest = nested(100, hr.ones(1, dtype=hr.complex128).to_sparse().requires_grad_())
    assert spelled(again(deepest)) == spelled(deepest)


def holding_itself():
    loop = []
    loop.append(loop)
    return loop


@pytest.mark.parametrize(
    ("make", "kind", "message"),
    [
        (
            lambda: {"m": [hr.nn.Linear(1, 1)]},
            TypeError,
            r"obj\['m'\]\[0\] is a Linear.*state_",
        ),
        (hr.Generator, TypeError, "get_state"),
        (lambda: [np.array(["a"])], TypeError, r"obj\[0\] is a ndarray"),
        (lambda: [np.datetime64(1, "ns")], TypeError, r"obj\[0\] is a datetime64"),
        (lambda: [np.ones(1, np.longdouble)], TypeError, r"obj\[0\] is a ndarray"),
        (lambda: {"a": "\ud800"}, TypeError, "'a' is .* str"),
        (holding_itself, ValueError, "holds itself"),
        (lambda: nested(101, 0), ValueError, "more than 100 deep"),
        (lambda: {"x": hr.ones(2, names=["N"])}, ValueError, "'x' has named dimensions"),
        (lambda: [hr.ones(1).expand(2**58)] * 16, ValueError, "too large"),
        (lambda: [hr.ones(1).expand(2**55)], MemoryError, None),
        (lambda: "a" * 10**8, ValueError, "has room for 100,000,000"),
    ],
)
def test_what_cannot_be_saved_is_named_and_the_old_file_stays(tmp_path, make, kind, message):
    hr.save("old", tmp_path / "a")
    with pytest.raises(kind, match=message):
        hr.save(make(), tmp_path / "a")
    assert hr.load(tmp_path / "a") == "old"
    assert os.listdir(tmp_path) == ["a"]


def test_what_is_not_a_file_is_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for action in (hr.load, lambda f: hr.save(1, f)):
        with pytest.raises(IsADirectoryError):
            action(tmp_path)
        with pytest.raises(ValueError, match="pipe' is not a regular file"):
            action(tmp_path / "pipe")
        with pytest.raises(ValueError, match="cannot be a URL"):
            action("nowhere://bucket/a")
        with pytest.raises(TypeError, match="path or a binary file"):
            action(3)
    with pytest.raises(FileNotFoundError, match="absent"):
        hr.load(tmp_path / "absent")
    with pytest.raises(IsADirectoryError):
        hr.save(1, f"{tmp_path}/new/")
    assert os.listdir(tmp_path) == ["pipe"]


def test_map_location_takes_each_of_pytorchs_ways_to_name_the_cpu():
    for way in (hr.device("cpu"), {"cuda:0": "cpu"}, lambda storage, _: storage):
        assert hr.load(io.BytesIO(encoded(7)), way) == 7
    for way in ("gpu", {"cpu": 1.5}):
        with pytest.raises(ValueError, match="map_location"):
            hr.load(GOLDEN, way)


@pytest.mark.parametrize("name", ["a", "a" * 255], ids=["short", "longest"])
def test_a_file_that_is_replaced_keeps_its_mode(tmp_path, name):
    hr.save("old", path := tmp_path / name)
    for mode in (0o600, 0o664):
        path.chmod(mode)
        hr.save(mode, path)
        assert hr.load(path) == path.stat().st_mode & 0o777 == mode
    assert os.listdir(tmp_path) == [name]


def test_a_file_object_may_take_a_few_bytes_at_a_time():
    class Slow(io.BytesIO):
        def write(self, data):
            return super().write(data[:7])

    hr.save(everything(), file := Slow())
    assert file.getvalue() == encoded(everything())


def test_a_tensor_may_be_larger_than_a_piece(tmp_path):
    x = hr.arange(5_000_000, dtype=hr.int32)
    hr.save({"x": x}, tmp_path / "a")
    assert np.array_equal(safetensors.torch.load_file(tmp_path / "a")["x"], np.arange(5_000_000))
    assert hr.equal(hr.load(tmp_path / "a")["x"], x)


# At the limit on a file's size, a write fails as on a full disk, or the signal kills the process.
CUT_OFF = """
import resource, signal, sys
import headrace as hr
signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv[2]))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))
try:
    hr.save(hr.ones(1_000_000), sys.argv[1])
except OSError as error:
    sys.exit(error.errno if error.filename == sys.argv[1] else 1)
"""


@pytest.mark.parametrize(("how", "code"), [("SIG_IGN", errno.EFBIG), ("SIG_DFL", -signal.SIGXFSZ)])
def test_a_save_that_fails_or_is_killed_halfway_leaves_the_old_file(tmp_path, how, code):
    hr.save("old", tmp_path / "a")
    assert subprocess.run([sys.executable, "-c", CUT_OFF, tmp_path / "a", how]).returncode == code
    assert hr.load(tmp_path / "a") == "old"
    assert sorted(os.listdir(tmp_path)) == [".a.partial", "a"][how == "SIG_IGN" :]
    hr.save("new", tmp_path / "a")
    assert hr.load(tmp_path / "a") == "new"
    assert os.listdir(tmp_path) == ["a"]


def framed(header, elements=b"\0" * 8):
    text = (header if isinstance(header, str) else json.dumps(header)).encode()
    return struct.pack("<Q", len(text)) + text + elements


def entry(dtype="F32", shape=(2,), offsets=(0, 8)):
    return {"dtype": dtype, "shape": shape, "data_offsets": offsets}


def structured(structure, version="1", dtype="I64"):
    text = structure if isinstance(structure, str) else json.dumps(structure)
    metadata = {"headrace.version": version, "headrace.structure": text}
    return framed({"__metadata__": metadata, "x": entry(dtype, [1, 1])})


def by_torch_save(**options):
    torch.save({"x": torch.ones(2)}, file := io.BytesIO(), **options)
    return file.getvalue()


X = {"tensor": ["x"]}
REFUSED = [
    (b"", "it has 0 bytes"),
    (b"version https://git-lfs", "is not a safetensors file: it starts with 'version"),
    (by_torch_save(), "zip archive, as torch.save writes"),
    (by_torch_save(_use_new_zipfile_serialization=False), "pickle, as torch.save writes"),
    (struct.pack("<Q", 2**64 - 1) + b"{}", "claims a header of 18,446"),
    (framed('{"x":'), "not valid JSON"),
    (framed('{"x":' + "[" * 100_000 + "]" * 100_000 + "}"), "not valid JSON"),
    (framed({"x": 1}), "'x' has no dtype"),
    (framed({"x": entry("F8_E4M3", [8])}), "dtype 'F8_E4M3', which headrace lacks"),
    (framed({"x": entry(shape=[-2, -1])}), "the shape of tensor 'x'"),
    (framed({"x": entry(shape=[2] + [1] * 64)}), "at most 64 sizes"),
    (framed({"x": entry(shape=[2**62, 4, 2])}), "too large"),
    (framed({"x": entry(shape=[3])}), "takes 12 bytes"),
    (framed({"x": entry(offsets=[8, 0])}), "data_offsets are"),
    (framed({"x": entry(shape=[2**50], offsets=[0, 2**52])}), "ends inside tensor 'x'"),
    (framed({"x": entry(), "y": entry()}), "overlaps another"),
    (framed({"x": entry(shape=[1], offsets=[4, 8])}), "after a gap"),
    (framed({"x": entry()}, bytes(9)), "1 bytes follow"),
    (framed('{"x":%s,"x":%s}' % ((json.dumps(entry()),) * 2)), "has 'x' twice"),
    (framed({"__metadata__": {"a": 1}, "x": entry()}), "metadata 'a'"),
    (framed({"__metadata__": {"headrace.version": "2"}, "x": entry()}), "version 2.*Upgrade"),
    (structured("a new syntax", "12"), "version 12.*Upgrade"),
    (structured(X, "one"), "headrace.version is 'one'"),
    (structured("["), "JSON is invalid"),
    (structured("[" * 101 + "]" * 101), "more than 100 deep"),
    (structured('{"requires_grad":[' * 9999 + "]}" * 9999), "nested too deep"),
    (structured(None), "no place for tensor 'x'"),
    (structured([X, X]), "'x' is missing, or is used twice"),
    (structured({"tensor": []}), "has 0 parts"),
    (structured({"tensor": [1]}), "is damaged"),
    (structured({"bytes": ["x"]}), "stored as int64"),
    (structured({"complex128": ["x"]}, dtype="F64"), "is damaged"),
    (structured({"requires_grad": [X]}), "is damaged"),
    (structured({"dict": [X]}), "key without a value"),
    (structured({"dict": ["a", X, "a", 1]}), "key 'a' twice"),
    (structured({"dict": [[], X]}), "unhashable"),
    (structured({"os.system": [X]}), "unknown tag 'os.system'"),
    (structured([X, {"dtype": ["__class__"]}]), "parts of a 'dtype'"),
    (structured([X, {"size": [2**62, {"int": ["f" * 99]}, "a"]}]), "parts of a 'size'"),
]


@pytest.mark.parametrize(("data", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_a_foreign_or_forged_file_is_refused_by_name(tmp_path, data, message):
    (tmp_path / "bad.pt").write_bytes(data)
    with pytest.raises(hr.DataError, match=f"bad.pt' .*{message}"):
        hr.load(tmp_path / "bad.pt")


def test_a_sparse_index_outside_its_shape_is_refused():
    data = encoded(hr.sparse_coo_tensor([[7]], [1.0], (8,))).replace(b"[8]", b"[7]")
    with pytest.raises(hr.DataError, match="index 7 is outside"):
        hr.load(io.BytesIO(data))


def test_any_byte_but_zero_is_a_true_that_counts_as_one():
    found = hr.load(io.BytesIO(framed({"x": entry("BOOL", [8])}, bytes([0, 1, 2, 255] * 2))))
    assert raw(found["x"]) == bytes([0, 1, 1, 1] * 2)


def test_every_cut_is_refused_and_no_changed_byte_does_worse():
    data = GOLDEN.read_bytes()
    rng = random.Random(0)
    refused = 0
    for at in range(len(data)):
        with pytest.raises(hr.DataError, match="'<BytesIO>' is cut short"):
            hr.load(io.BytesIO(data[:at]))
        try:
            hr.load(
                io.BytesIO(data[:at] + bytes([rng.choice(b'019-,"[]{}a\xff')]) + data[at + 1 :])
            )
        except hr.DataError:
            refused += 1
    assert refused > len(data) / 2


# Usage: FIRST LAST FOLDER. It takes the steps from FIRST to LAST, and saves all after them.
TRAINING = """
import sys
import headrace as hr
from headrace import nn
from headrace.optim import lr_scheduler

first, last, folder = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
hr.manual_seed(0)
data = hr.TensorDataset(hr.randn(40, 6), hr.randn(40, 2))
hr.manual_seed(first)
model = nn.Sequential(nn.Linear(6, 16), nn.ReLU(), nn.Dropout(0.3), nn.Linear(16, 2))
optimizer = hr.optim.AdamW(model.named_parameters(), 0.01, amsgrad=True)
phases = [lr_scheduler.LinearLR(optimizer, 0.1), lr_scheduler.MultiStepLR(optimizer, [4, 8], 0.5)]
scheduler = lr_scheduler.SequentialLR(optimizer, phases, [5])
loader = hr.DataLoader(data, 8, shuffle=True, num_workers=2)
parts = {"model": model, "optimizer": optimizer, "scheduler": scheduler, "loader": loader}
losses = []
if first:
    saved = hr.load(f"{folder}/0-{first}")
    for name, part in parts.items():
        part.load_state_dict(saved[name])
    hr.set_rng_state(saved["random"])
    losses = saved["losses"]
while True:
    for x, y in loader:
        optimizer.zero_grad()
        loss = (model(x) - y).square().mean()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 0.5)
        optimizer.step()
        scheduler.step()
        losses.append(loss.item())
        if len(losses) == last:
            state = {name: part.state_dict() for name, part in parts.items()}
            state |= {"random": hr.get_rng_state(), "losses": losses}
            hr.save(state, f"{folder}/{first}-{last}")
            sys.exit()
"""


@pytest.mark.parametrize("stop", [3, 10])
def test_training_goes_on_bit_for_bit_in_another_process(tmp_path, stop):
    for first, last in ((0, 17), (0, stop), (stop, 17)):
        command = [sys.executable, "-c", TRAINING, str(first), str(last), tmp_path]
        subprocess.run(command, check=True)
    whole, resumed = hr.load(tmp_path / "0-17"), hr.load(tmp_path / f"{stop}-17")
    assert len(set(whole["losses"])) == 17
    assert spelled(resumed) == spelled(whole)
