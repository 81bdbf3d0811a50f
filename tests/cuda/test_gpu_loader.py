"""Batches that arrive in pinned memory or on a GPU, against the same loader's on the CPU."""

import collections
import dataclasses
import gc
import itertools
import threading
import types

import numpy as np
import pytest
import torch
from PIL import Image

import headrace as hr
import headrace.torch
from headrace import transforms as T
from support.simulator import LAUNCH_FAILURE, ON_REAL_DEVICE, OUT_OF_MEMORY

NEVER = 10**9
ROW = 20_000
WORKERS = {
    "none": {},
    "threads": {"num_workers": 2, "worker_type": "thread"},
    "processes": {"num_workers": 2, "worker_type": "process"},
}
workers = pytest.mark.parametrize("workers", WORKERS.values(), ids=WORKERS)
NORMALIZE = T.Normalize([0.5, 0.4, 0.3], [0.2, 0.25, 0.3])

Pair = collections.namedtuple("Pair", "left right")


@dataclasses.dataclass
class Record:
    rows: object
    note: str


class Rows:
    """Each batch of two fills a slab, and has a label that is too small for one."""

    def __init__(self, size=24):
        self.size = size

    def __len__(self):
        return self.size

    def __getitem__(self, index):
        return np.full(ROW, index, "int32"), index


def own_collate(batch):
    return hr.default_collate(batch)


def are_rows(batches):
    expected = hr.arange(2 * len(batches), dtype=hr.int32)[:, None].expand(-1, ROW)
    return hr.equal(hr.cat([rows.cpu() for rows in batches]), expected)


def leaves(thing):
    if isinstance(thing, hr.Padded):
        return ["Padded", *leaves([thing.data, thing.lengths, thing.mask])]
    if isinstance(thing, (dict, Record)):
        fields = thing if isinstance(thing, dict) else vars(thing)
        return [type(thing), *leaves(list(fields.items()))]
    if isinstance(thing, (list, tuple)):
        return [type(thing), *itertools.chain.from_iterable(map(leaves, thing))]
    return [thing]


def check_arrival(dataset, *arguments, has_arrived=lambda it: it.is_cuda, to=None, **options):
    expected = leaves(list(hr.DataLoader(dataset, *arguments, **options)))
    found = leaves(list(hr.DataLoader(dataset, *arguments, **options, **to or {"device": "cuda"})))
    assert any(map(hr.is_tensor, expected))
    for ours, theirs in zip(found, expected, strict=True):
        if hr.is_tensor(theirs):
            assert has_arrived(ours) and (type(ours), ours.dtype) == (type(theirs), theirs.dtype)
            assert ours.stride() == theirs.stride() and hr.equal(ours.cpu(), theirs)
        else:
            assert ours == theirs


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("pictures"), np.random.default_rng(0)
    (folder / "a").mkdir()
    for i in range(10):
        pixels = rng.integers(0, 256, (20 + i, 30, 3), "uint8")
        Image.fromarray(pixels).save(folder / "a" / f"{i}.png")
    return folder


@workers
@pytest.mark.parametrize("pinned", [False, True])
def test_every_tensor_of_a_batch_arrives_and_the_rest_stays(workers, pinned):
    samples = [
        {
            "pair": Pair(np.full(ROW, i, "float32"), f"name {i}"),
            "record": Record(i / 2, "note"),
            "tokens": list(range(i + 1)),
            "ragged": hr.ones(i),
        }
        for i in range(5)
    ]
    rules = hr.Collate(pad={"tokens": hr.Pad(mask=True)}, keep="ragged")
    to = {"has_arrived": hr.Tensor.is_pinned, "to": {"pin_memory": True}} if pinned else {}
    check_arrival(samples, 2, collate_fn=rules, **to, **workers)

    def own(batch):
        return Record((rules(batch), {1: hr.ones(2, requires_grad=True)}), "own"), [None, "text"]

    check_arrival(samples, 2, collate_fn=own, **to, **workers)
    check_arrival(samples, None, **to, **workers)


CHAINS = {
    "levels": [T.PILToTensor()],
    "normalised": [T.ToTensor(), NORMALIZE],
    "grey": [T.Grayscale(), T.ToTensor()],
    "channels last": [T.ToTensor(), NORMALIZE, T.ToDtype(hr.bfloat16), T.ToChannelsLast()],
    "some erased": [T.ToTensor(), NORMALIZE, T.RandomErasing(0.3)],
    "some normalised": [T.ToTensor(), T.RandomApply([NORMALIZE]), T.ToChannelsLast()],
}


@pytest.mark.parametrize("chain", CHAINS.values(), ids=CHAINS)
def test_images_have_the_very_numbers_that_the_cpu_gives(pictures, chain):
    transform = T.Compose([T.RandomResizedCrop((9, 12)), T.RandomHorizontalFlip(), *chain])
    for workers in (WORKERS["none"], WORKERS["processes"]):
        check_arrival(hr.datasets.ImageFolder(pictures, transform), 4, **workers)


@pytest.mark.long
def test_spawned_workers_that_persist_serve_whichever_device_is_asked_for(pictures):
    dataset = hr.datasets.ImageFolder(pictures, T.Compose([T.CenterCrop(9), T.ToTensor()]))
    ((expected, _),) = hr.DataLoader(dataset, 10)
    options = {"num_workers": 1, "multiprocessing_context": "spawn", "persistent_workers": True}
    with hr.DataLoader(dataset, 10, device="cuda", **options) as loader:
        for loader.device, loader.pin_memory in [("cuda", False), (None, True), (None, False)]:
            ((images, _),) = loader
            assert (images.is_cuda, images.is_pinned()) == (bool(loader.device), loader.pin_memory)
            assert hr.equal(images.cpu(), expected)


def test_an_image_of_another_size_is_refused_as_on_the_cpu(pictures):
    with pytest.raises(hr.CollateError, match=r"\[3, 20, 30\].*\[3, 21, 30\]"):
        list(hr.DataLoader(hr.datasets.ImageFolder(pictures, T.ToTensor()), 2, device="cuda"))


def test_images_travel_as_bytes(simulator, pictures):
    transform = T.Compose([T.Resize((128, 128)), T.ToTensor(), NORMALIZE])
    gc.collect()
    before = simulator.registered_bytes()
    loader = hr.DataLoader(hr.datasets.ImageFolder(pictures, transform), 4, device="cuda")
    images, _ = next(iter(loader))
    assert images.dtype == hr.float32 and simulator.registered_bytes() - before == images.numel()
    assert "send to cuda" in loader.explain()


@pytest.mark.parametrize(
    ("workers", "collate_fn"),
    [*((it, None) for it in WORKERS.values()), (WORKERS["processes"], own_collate)],
    ids=[*WORKERS, "pickled"],
)
def test_slabs_are_registered_once_and_nothing_is_copied(simulator, workers, collate_fn):
    gc.collect()
    hr.cuda.synchronize()
    hr.cuda.empty_cache()
    registered, pinned = simulator.registered_bytes(), simulator.pinned_bytes()
    loader = hr.DataLoader(Rows(400), 2, collate_fn=collate_fn, pin_memory=True, **workers)
    addresses = set()
    for rows, labels in loader:
        assert rows.is_pinned() and labels.is_pinned()
        addresses.add(rows.data_ptr())
    assert len(addresses) <= simulator.calls("cudaHostRegister") < 180
    assert simulator.pinned_bytes() - pinned < rows.nbytes
    del loader
    gc.collect()
    assert rows.is_pinned() and rows[:, 0].tolist() == [398, 399]
    del rows, labels
    assert simulator.registered_bytes() == registered


@workers
def test_a_slab_is_reused_only_after_its_copy(simulator, workers):
    simulator.set_delay(NEVER)
    assert are_rows([rows for rows, _ in hr.DataLoader(Rows(), 2, device="cuda", **workers)])
    pinned = hr.DataLoader(Rows(), 2, pin_memory=True, **workers)
    assert are_rows([rows.cuda(non_blocking=True) for rows, _ in pinned])


@workers
@pytest.mark.parametrize("seed", range(1, 4))
def test_a_batch_outlives_the_work_that_was_queued_on_it(simulator, workers, seed):
    simulator.set_jitter(seed)
    simulator.set_delay([0, 2, NEVER][seed - 1])
    loader, copies = iter(hr.DataLoader(Rows(), 2, device="cuda", **workers)), []
    for stream in itertools.islice(itertools.cycle([hr.cuda.Stream(), hr.cuda.Stream()]), 12):
        with stream:
            copies.append(next(loader)[0].to("cpu", non_blocking=True))
    hr.cuda.synchronize()
    assert are_rows(copies)


def test_memory_is_used_again_when_the_gpu_keeps_up():
    gc.collect()
    allocated = hr.cuda.memory_allocated()
    hr.cuda.reset_peak_memory_stats()
    for rows, labels in hr.DataLoader(Rows(100), 2, device="cuda", **WORKERS["threads"]):
        assert rows[0, 0].item() == labels[0].item()
    assert hr.cuda.max_memory_allocated() - allocated < 4 * rows.nbytes
    del rows, labels
    assert hr.cuda.memory_allocated() == allocated


def test_the_next_batch_is_sent_ahead_and_the_loop_waits_only_for_its_own(simulator):
    third_begun = threading.Event()

    class Watched(Rows):
        def __getitem__(self, index):
            if index == 4:
                third_begun.set()
            return super().__getitem__(index)[0]

    options = {"num_workers": 1, "worker_type": "thread", "prefetch_factor": 4}
    batches = iter(hr.DataLoader(Watched(), 2, device="cuda", **options))
    assert third_begun.wait(60)
    hr.cuda.synchronize()
    simulator.hold_all(True)
    first = next(batches)
    assert simulator.calls("cudaMemcpyAsync") == 2 and simulator.queued(0, None) == 1
    simulator.hold_all(False)
    simulator.set_delay(NEVER)
    assert are_rows([first])
    (side,) = (
        segment["stream"]
        for segment in hr.cuda.memory_snapshot()
        if 0 <= first.data_ptr() - segment["address"] < segment["total_size"]
    )
    # The second batch's copy, and the events that its slab and the loop will wait for.
    assert side != 0 and simulator.queued(0, side) == 3
    assert are_rows([first, next(batches)])


def test_batches_go_to_the_gpu_that_was_current_when_the_epoch_began():
    last = hr.cuda.device_count() - 1
    with hr.cuda.device(last):
        batches = iter(hr.DataLoader(Rows(4), 2, device="cuda"))
    assert {rows.get_device() for rows, _ in batches} == {last}
    for device in (last, hr.device("cuda", last), torch.device("cuda", last)):
        assert next(iter(hr.DataLoader(Rows(), device=device)))[0].get_device() == last
    with pytest.raises(hr.Error, match=f"no device cuda:{last + 1}"):
        iter(hr.DataLoader(Rows(), device=last + 1))
    with pytest.raises(ValueError, match="NumPy arrays cannot"):
        iter(hr.DataLoader(Rows(), device="cuda", output="numpy"))


@pytest.mark.parametrize(
    ("call", "code", "kind"),
    [
        ("cudaMemcpyAsync", LAUNCH_FAILURE, hr.Error),
        ("cudaHostRegister", LAUNCH_FAILURE, hr.Error),
        ("cudaMalloc", OUT_OF_MEMORY, hr.OutOfMemoryError),
    ],
)
def test_an_error_of_the_gpu_ends_the_iterator_and_loses_no_batch(simulator, call, code, kind):
    gc.collect()
    hr.cuda.empty_cache()
    loader, found = hr.DataLoader(Rows(60), 2, device="cuda", **WORKERS["threads"]), []
    simulator.fail(call, code, skip=5 if call == "cudaMemcpyAsync" else 0, times=NEVER)
    with pytest.raises(kind):
        for rows, _ in loader:
            found.append(rows)
    simulator.reset()
    loader.load_state_dict(loader.state_dict())
    found += [rows for rows, _ in loader]
    assert len(found) == 30 and are_rows(found)


def test_a_forked_worker_leaves_cuda_alone_and_says_why_it_cannot_use_it():
    held = [hr.ones(3).cuda(), hr.ones(3).pin_memory(), hr.cuda.current_stream().record_event()]

    def drop(batch):
        held.clear()
        return hr.cuda.is_available()

    options = {"device": "cuda", "pin_memory": True, **WORKERS["processes"]}
    assert list(hr.DataLoader(range(4), collate_fn=drop, **options)) == [False] * 4
    with pytest.raises(hr.Error, match="forked.*'spawn'"):
        list(hr.DataLoader(range(4), collate_fn=lambda _: hr.ones(1).cuda(), **options))
    assert held[0].tolist() == [1, 1, 1]


@pytest.fixture
def torch_stream(simulator, monkeypatch):
    """PyTorch cannot use the simulator, so this answers for its CUDA side."""
    stream = hr.cuda.Stream()
    answers = {"is_available": True, "is_initialized": True, "current_device": 0}
    answers["current_stream"] = types.SimpleNamespace(cuda_stream=stream.cuda_stream)
    for name, answer in answers.items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)
    return stream


def test_headrace_torch_hands_over_on_torchs_stream(simulator, torch_stream):
    simulator.set_delay(NEVER)
    copies = []
    for rows, _ in headrace.torch.DataLoader(
        Rows(), 2, device="cuda", seed=0, collate_fn=own_collate
    ):
        with torch_stream:
            copies.append(rows.to("cpu", non_blocking=True))
    torch_stream.synchronize()
    assert are_rows(copies)


def test_headrace_torch_pins_with_pytorchs_allocator(simulator, monkeypatch):
    monkeypatch.setattr(torch.accelerator, "is_available", lambda: True)
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda self, *_: ("pinned", self))
    loader = headrace.torch.DataLoader(Rows(), 2, pin_memory=True, **WORKERS["processes"])
    assert {rows[0] for rows, _ in loader} == {"pinned"}
    assert simulator.calls("cudaHostRegister") == simulator.calls("cudaHostAlloc") == 0


def test_without_our_library_pytorch_pins_and_copies(torch_stream, monkeypatch):
    empty_like, asked = torch.empty_like, []
    monkeypatch.setattr(hr._C, "cuda_device_count", lambda: 0)
    monkeypatch.setattr(torch.accelerator, "is_available", lambda: True)
    monkeypatch.setattr(torch, "empty_like", lambda it, **how: asked.append(how) or empty_like(it))
    monkeypatch.setattr(torch.Tensor, "to", lambda it, to, **how: (it.tolist(), to, how))
    (batch,) = headrace.torch.DataLoader(range(2), 2, device="cuda", seed=0)
    assert (asked, batch) == ([{"pin_memory": True}], ([0, 1], "cuda:0", {"non_blocking": True}))


@pytest.mark.skipif(not ON_REAL_DEVICE, reason="PyTorch cannot use the simulator")
@workers
@pytest.mark.parametrize("to", [{"device": "cuda"}, {"pin_memory": True}], ids=["sent", "pinned"])
def test_torch_tensors_are_right_on_a_busy_stream(workers, to):
    copies = []
    with torch.cuda.stream(torch.cuda.Stream()):
        for rows, _ in headrace.torch.DataLoader(Rows(), 2, **to, **workers):
            assert rows.is_cuda if "device" in to else rows.is_pinned()
            torch.cuda._sleep(20_000_000)
            copies.append(rows.to("cuda", non_blocking=True, copy=True))
        assert are_rows([hr.from_dlpack(rows.cpu()) for rows in copies])
