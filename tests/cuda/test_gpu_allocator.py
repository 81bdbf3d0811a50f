"""The caching allocators, against a model of their rules and under late streams and errors."""

import collections
import contextlib
import gc
import itertools
import random
import re
import threading

import pytest

import headrace as hr
from support.simulator import INVALID_VALUE, LAUNCH_FAILURE, OUT_OF_MEMORY

MIB = 2**20
NEVER = 10**9


def take(size):
    return hr.empty(size, dtype=hr.uint8, device="cuda")


def stat(name):
    return hr.cuda.memory_stats()[name]


def segments_of(*streams):
    handles = {stream.cuda_stream for stream in streams}
    return [it for it in hr.cuda.memory_snapshot() if it["stream"] in handles]


@pytest.fixture(autouse=True)
def stream():
    """One with no segments, and statistics that start anew."""
    gc.collect()
    hr.cuda.synchronize()
    hr.cuda.empty_cache()
    hr.cuda.reset_peak_memory_stats()
    hr.cuda.reset_accumulated_memory_stats()
    with hr.cuda.Stream(priority=-1) as fresh:
        assert not segments_of(fresh)
        yield fresh
    hr.cuda.set_per_process_memory_fraction(1.0)


@pytest.mark.parametrize(
    ("size", "block", "segment"),
    [
        (1, 512, 2 * MIB),
        (513, 1024, 2 * MIB),
        (MIB, MIB, 2 * MIB),
        (MIB + 1, MIB + 512, 20 * MIB),
        (10 * MIB - 512, 10 * MIB - 512, 20 * MIB),
        (10 * MIB, 10 * MIB, 10 * MIB),
        (10 * MIB + 1, 10 * MIB + 512, 12 * MIB),
        (11 * MIB, 12 * MIB, 12 * MIB),
    ],
)
def test_a_request_is_rounded_to_its_block_and_segment(stream, size, block, segment):
    tensor = take(size)
    (found,) = segments_of(stream)
    assert (found["total_size"], found["allocated_size"]) == (segment, block)
    assert (found["address"], found["requested_size"]) == (tensor.data_ptr(), size)
    assert found["segment_type"] == ("small" if size <= MIB else "large")


def test_an_empty_tensor_takes_no_memory(stream):
    assert take(0).is_cuda and not segments_of(stream)


class Model:
    """The rules, kept as simply as can be: a segment's free parts are the gaps between blocks."""

    def __init__(self):
        self.segments = {}  # start: (size, small, stream)
        self.blocks = {}  # start: (size, requested)
        self.stats = collections.Counter()

    def gaps(self, start):
        at, end = start, start + self.segments[start][0]
        for block in sorted(it for it in self.blocks if start <= it < end):
            if block > at:
                yield block - at, at
            at = block + self.blocks[block][0]
        if end > at:
            yield end - at, at

    def count(self, name, small, change):
        for pool in ("all", "small_pool" if small else "large_pool"):
            key = f"{name}.{pool}."
            self.stats[key + "current"] += change
            self.stats[key + ("allocated" if change > 0 else "freed")] += abs(change)
            self.stats[key + "peak"] = max(self.stats[key + "peak"], self.stats[key + "current"])

    def count_block(self, address, sign):
        size, requested = self.blocks[address]
        amounts = {"allocation": 1, "active": 1, "allocated_bytes": size, "active_bytes": size}
        for name, amount in {**amounts, "requested_bytes": requested}.items():
            self.count(name, requested <= MIB, sign * amount)

    def count_segment(self, start, sign):
        size, small, _ = self.segments[start]
        self.count("segment", small, sign)
        self.count("reserved_bytes", small, sign * size)
        self.stats["num_device_alloc" if sign > 0 else "num_device_free"] += 1

    def allocate(self, requested, stream, address):
        size, small = -(-requested // 512) * 512, requested <= MIB
        own = [start for start, (_, *kind) in self.segments.items() if kind == [small, stream]]
        if fits := [gap for start in own for gap in self.gaps(start) if gap[0] >= size]:
            room, best = min(fits)
            assert address == best
        else:
            whole = -(-size // (2 * MIB)) * 2 * MIB
            room = 2 * MIB if small else 20 * MIB if size < 10 * MIB else whole
            for start, (length, *_) in self.segments.items():
                assert address + room <= start or start + length <= address
            self.segments[address] = room, small, stream
            self.count_segment(address, 1)
        self.blocks[address] = size if small or room - size > MIB else room, requested
        self.count_block(address, 1)

    def free(self, address):
        self.count_block(address, -1)
        del self.blocks[address]

    def empty_cache(self):
        for start, (size, *_) in list(self.segments.items()):
            if list(self.gaps(start)) == [(size, start)]:
                self.count_segment(start, -1)
                del self.segments[start]

    def split_gaps(self):
        return [
            gap
            for start, (size, *_) in self.segments.items()
            for gap, _ in self.gaps(start)
            if gap < size
        ]


def some_size(rng):
    near = rng.choice([512, 40_000, MIB // 2, MIB, 3 * MIB, 10 * MIB, 14 * MIB])
    return max(1, rng.choice([near + rng.randint(-513, 513), rng.randint(1, near)]))


@pytest.mark.parametrize("seed", range(6))
def test_each_address_and_statistic_is_the_models(stream, seed):
    rng, model, live = random.Random(seed), Model(), []
    streams = [stream, hr.cuda.Stream(priority=-1)]
    before = hr.cuda.memory_stats()
    for _ in range(400):
        if (choice := rng.random()) < 0.53 or not live:
            with rng.choice(streams) as chosen:
                live.append(take(size := some_size(rng)))
            model.allocate(size, chosen, live[-1].data_ptr())
        elif choice < 0.98:
            model.free(live.pop(rng.randrange(len(live))).data_ptr())
        else:
            hr.cuda.empty_cache()
            model.empty_cache()
        change = {name: it - before[name] for name, it in hr.cuda.memory_stats().items()}
        gaps = model.split_gaps()
        assert change["inactive_split.all.current"] == len(gaps)
        assert change["inactive_split_bytes.all.current"] == sum(gaps)
        others = {name: it for name, it in change.items() if "split" not in name}
        assert others == {name: model.stats[name] for name in others}
    live.clear()
    hr.cuda.empty_cache()
    assert not segments_of(*streams)


def check_books(simulator):
    """The snapshot, the statistics and CUDA agree, and no two blocks overlap."""
    segments = [it for it in hr.cuda.memory_snapshot() if it["device"] == 0]
    blocks = [block for segment in segments for block in segment["blocks"]]
    assert all(a["address"] + a["size"] <= b["address"] for a, b in itertools.pairwise(blocks))
    stats = hr.cuda.memory_stats()
    for name in ("allocated", "active", "requested"):
        assert stats[f"{name}_bytes.all.current"] == sum(it[f"{name}_size"] for it in segments)
    assert stats["reserved_bytes.all.current"] == sum(it["total_size"] for it in segments)
    return simulator.allocated_bytes(0) - stats["reserved_bytes.all.current"]


def relay(simulator, seed, *, records):
    """Each tensor is filled on one stream, read on another, and dropped. Gives what was read."""
    rng, reads = random.Random(seed), []
    streams = [hr.cuda.Stream(priority=-1) for _ in range(3)]
    foreign = check_books(simulator)
    simulator.set_delay(NEVER if seed % 2 else rng.choice([0, 3, 30]))
    simulator.set_jitter(seed)
    for tag in range(1, 120):
        maker, reader = rng.sample(streams, 2)
        with contextlib.suppress(hr.Error):
            with maker:
                tensor = take(rng.choice([512, 2048, 300_000, 2 * MIB]))[:64]
                tensor.copy_(hr.full((64,), tag, dtype=hr.uint8).pin_memory(), non_blocking=True)
            if records:
                tensor.record_stream(reader)
            reader.wait_stream(maker)
            with reader:
                reads.append((tag, tensor.to("cpu", non_blocking=True)))
        if rng.random() < 0.2:
            call = rng.choice(["Malloc", "EventRecord", "EventQuery", "EventCreateWithFlags"])
            code = rng.choice([OUT_OF_MEMORY, LAUNCH_FAILURE])
            simulator.fail("cuda" + call, code, skip=rng.randrange(3))
        tensor = None
        assert check_books(simulator) == foreign
    simulator.reset()
    # An error of a free is thrown by the next allocation.
    with contextlib.suppress(hr.Error):
        take(1)
    hr.cuda.empty_cache()
    assert not segments_of(*streams) and len(reads) > 60
    return [read.tolist() == [tag] * 64 for tag, read in reads]


@pytest.mark.parametrize("seed", range(1, 9))
def test_no_block_is_reused_early_or_lost_whatever_fails(simulator, seed):
    assert all(relay(simulator, seed, records=True))


@pytest.mark.parametrize("seed", [1, 3])
def test_without_record_stream_the_same_program_reads_wrong_numbers(simulator, seed):
    assert not all(relay(simulator, seed, records=False))


def test_a_block_waits_for_every_stream_that_was_recorded(simulator, stream):
    tensor, users = take(12 * MIB), [hr.cuda.Stream(), hr.cuda.Stream(1)]
    address = tensor.data_ptr()
    for user in users:
        simulator.hold(user.device.index, user.cuda_stream, True)
        tensor[5:].record_stream(user)
    del tensor
    assert segments_of(stream)[0]["blocks"][0]["state"] == "active_awaiting_free"
    others = []
    for user in users:
        others.append(take(12 * MIB))
        assert others[-1].data_ptr() != address
        simulator.step(user.device.index, user.cuda_stream, 1)
    assert take(12 * MIB).data_ptr() == address


def test_record_stream_ignores_the_own_stream_and_the_cpu(stream):
    tensor = take(512)
    address = tensor.data_ptr()
    tensor.record_stream(stream)
    hr.ones(3).record_stream(stream)
    del tensor
    assert segments_of(stream)[0]["active_size"] == 0 and take(512).data_ptr() == address


def test_a_request_that_does_not_fit_is_tried_again_without_the_cache(simulator):
    take(30 * MIB)
    simulator.set_memory_limit(0, simulator.allocated_bytes(0) + 20 * MIB)
    before = simulator.calls("cudaMalloc")
    take(40 * MIB)
    assert simulator.calls("cudaMalloc") == before + 2
    assert [stat("num_alloc_retries"), stat("num_ooms"), stat("num_device_free")] == [1, 0, 1]


def test_out_of_memory_waits_for_blocks_that_other_streams_still_use(simulator):
    simulator.set_delay(NEVER)
    kept, dropped = take(8 * MIB), take(8 * MIB)
    dropped.record_stream(hr.cuda.Stream())
    del dropped
    simulator.set_memory_limit(0, 0)
    assert take(9 * MIB).data_ptr() == kept.data_ptr() + 8 * MIB


def test_out_of_memory_gives_the_sizes_and_leaves_the_allocator_usable(simulator):
    kept = take(12 * MIB)
    simulator.set_memory_limit(0, simulator.allocated_bytes(0) + 5 * MIB)
    hr.cuda.set_per_process_memory_fraction(0.5)
    before = simulator.calls("cudaMalloc")
    with pytest.raises(hr.cuda.OutOfMemoryError) as caught:
        take(31 * MIB)
    allocated, reserved = hr.cuda.memory_allocated() / MIB, hr.cuda.memory_reserved() / MIB
    assert (
        f"32.00 MiB on cuda:0 (8.00 GiB total; {allocated:.2f} MiB allocated; 5.00 MiB free; "
        f"4.00 GiB allowed; {reserved:.2f} MiB reserved)"
    ) in str(caught.value)
    assert simulator.calls("cudaMalloc") == before + 2
    assert [stat("num_alloc_retries"), stat("num_ooms")] == [1, 1]
    assert take(1).data_ptr() != kept.data_ptr()


@pytest.mark.parametrize("size", [2**40, 2**55])
def test_an_absurd_request_is_out_of_memory(size):
    with pytest.raises(hr.OutOfMemoryError, match="Tried to allocate"):
        take(size)


@pytest.mark.parametrize("pinned", [False, True])
@pytest.mark.parametrize(
    ("pending", "code"),
    [
        (False, INVALID_VALUE),
        (False, LAUNCH_FAILURE),
        (True, LAUNCH_FAILURE),
        (True, OUT_OF_MEMORY),
    ],
)
def test_any_other_error_is_thrown_at_once(simulator, pinned, pending, code):
    call = "cudaHostAlloc" if pinned else "cudaMalloc"
    source = hr.empty(3 * MIB, dtype=hr.uint8)
    take(1)
    before, reserved = simulator.calls(call), hr.cuda.memory_reserved()
    simulator.leave_pending(code) if pending else simulator.fail(call, code)
    with pytest.raises(hr.Error, match="earlier work" if pending else call) as caught:
        source.pin_memory() if pinned else take(3 * MIB)
    assert not isinstance(caught.value, hr.OutOfMemoryError)
    assert simulator.calls(call) == before + (not pending)
    assert (stat("num_alloc_retries"), hr.cuda.memory_reserved()) == (0, reserved)


def test_the_fraction_limits_what_is_reserved_on_one_gpu():
    total = hr.cuda.get_device_properties().total_memory
    fraction = (hr.cuda.memory_reserved() + 31 * MIB) / total
    hr.cuda.set_per_process_memory_fraction(fraction)
    assert hr.cuda.get_per_process_memory_fraction() == fraction
    take(20 * MIB)
    kept = take(30 * MIB)
    with pytest.raises(hr.OutOfMemoryError, match=re.escape("allocate 2.00 MiB")):
        take(1)
    if hr.cuda.device_count() > 1:
        assert kept.cuda(1).numel() == 30 * MIB
    for bad in (-0.1, 1.5, float("nan")):
        with pytest.raises(ValueError, match="from 0 to 1"):
            hr.cuda.set_per_process_memory_fraction(bad)


def test_peaks_stay_until_they_are_reset():
    allocated, reserved = hr.cuda.memory_allocated(), hr.cuda.memory_reserved()
    take(3 * MIB)
    hr.cuda.empty_cache()
    assert hr.cuda.max_memory_allocated() == allocated + 3 * MIB
    assert hr.cuda.max_memory_reserved() == reserved + 20 * MIB
    hr.cuda.reset_peak_memory_stats()
    assert (hr.cuda.max_memory_allocated(), hr.cuda.max_memory_reserved()) == (allocated, reserved)


def test_threads_never_get_each_others_memory():
    wrong, allocated = [], hr.cuda.memory_allocated()

    def work(tag):
        rng = random.Random(tag)
        for _ in range(50):
            sent = hr.full((rng.randint(1, 3000),), tag, dtype=hr.uint8)
            wrong.extend([] if hr.equal(sent.cuda().cpu(), sent) else [tag])

    threads = [threading.Thread(target=work, args=[tag]) for tag in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert not wrong and hr.cuda.memory_allocated() == allocated


def test_pinned_memory_is_kept_and_used_again():
    before = hr.cuda.host_memory_stats()
    source = hr.arange(1000)
    pinned = source.pin_memory()
    assert pinned.is_pinned() and not source.is_pinned() and hr.equal(pinned, source)
    assert pinned.pin_memory() is pinned and pinned[10:].is_pinned()
    address = pinned.data_ptr()
    del pinned
    assert hr.arange(900).pin_memory().data_ptr() == address
    change = {name: it - before[name] for name, it in hr.cuda.host_memory_stats().items()}
    assert [change["num_host_alloc"], change["allocated_bytes.current"]] == [1, 8192]
    assert change["active_bytes.current"] == 0
    hr.cuda.empty_cache()
    assert hr.cuda.host_memory_stats()["num_host_free"] == before["num_host_free"] + 1


def test_pinned_memory_is_not_reused_while_a_copy_reads_it(simulator):
    simulator.set_delay(NEVER)
    sent = [hr.full((99,), i).pin_memory().cuda(non_blocking=True) for i in range(5)]
    assert [tensor.tolist() for tensor in sent] == [[i] * 99 for i in range(5)]


def test_pinned_memory_frees_its_cache_and_tries_once_more(simulator):
    hr.empty(MIB).pin_memory()
    before = simulator.pinned_bytes()
    simulator.fail("cudaHostAlloc", OUT_OF_MEMORY)
    hr.empty(2 * MIB).pin_memory()
    assert simulator.pinned_bytes() == before + 4 * MIB
    simulator.fail("cudaHostAlloc", OUT_OF_MEMORY, times=2)
    with pytest.raises(hr.OutOfMemoryError, match="pinned host memory"):
        hr.empty(4 * MIB).pin_memory()
