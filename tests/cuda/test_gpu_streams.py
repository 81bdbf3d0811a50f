"""Devices, streams, events, copies between them, and gradients across them.

The simulator runs work as late as it may, so a wait that is missing gives wrong numbers.
"""

import copy
import io
import pickle
import threading

import pytest

import headrace as hr

two_gpus = pytest.mark.skipif("hr.cuda.device_count() < 2", reason="it needs two GPUs")


@pytest.fixture(autouse=True)
def _back_on_the_first_gpu():
    yield
    hr.cuda.set_device(0)


def numbers(*shape):
    return hr.arange(float(hr.Size(shape).numel())).reshape(shape)


@two_gpus
def test_cuda_means_this_threads_current_gpu():
    seen = []
    with pytest.raises(KeyError), hr.cuda.device("cuda:1"):
        tensor = hr.ones(1).cuda()
        assert hr.empty(1, device="cuda").device == tensor.device == hr.device("cuda", 1)
        (thread := threading.Thread(target=lambda: seen.append(hr.cuda.current_device()))).start()
        thread.join()
        raise KeyError
    assert [hr.cuda.current_device(), *seen] == [0, 0]
    assert (tensor + 1).device == tensor.device and tensor.cuda(1) is tensor
    with hr.cuda.device_of(tensor):
        assert hr.cuda.current_device() == 1
    hr.cuda.set_device(1)
    assert hr.cuda.Stream().device == tensor.device


def test_a_gpu_that_is_absent_and_a_mix_of_devices_are_named():
    absent = hr.cuda.device_count()
    for use in (hr.ones(1).cuda, hr.cuda.set_device, hr.cuda.Stream, hr.cuda.memory_stats):
        with pytest.raises(hr.Error, match=f"no device cuda:{absent}"):
            use(absent)
    here, there = hr.ones(2), hr.ones(2).cuda()
    with pytest.raises(
        hr.Error, match="add: expected all tensors on cuda:0, but 'other' is on cpu"
    ):
        there + here
    with pytest.raises(hr.Error, match="is on cpu"):
        here[0].add_(there[0])
    with pytest.raises(TypeError, match="call cpu"):
        there.numpy()
    with pytest.raises(hr.Error, match="not on the CPU"):
        there.pin_memory()
    assert (there + here[0]).tolist() == [2, 2]


def test_streams_nest_and_belong_to_their_thread():
    outer, inner, seen = hr.cuda.Stream(), hr.cuda.Stream(priority=-1), []
    assert (outer.priority, inner.priority) == (0, -1)
    with hr.cuda.stream(outer):
        with inner, hr.cuda.stream(None):
            assert hr.cuda.current_stream() == inner != outer
        assert hr.cuda.current_stream() == hr.cuda.ExternalStream(outer.cuda_stream)
        (thread := threading.Thread(target=lambda: seen.append(hr.cuda.current_stream()))).start()
        thread.join()
    assert hr.cuda.current_stream() == hr.cuda.default_stream() == seen[0]


def test_an_event_orders_two_streams_and_times_them():
    side, start = hr.cuda.Stream(), hr.cuda.Event(enable_timing=True)
    end = hr.cuda.Event(enable_timing=True, blocking=True)
    assert start.query() and start.device is None
    with side:
        start.record()
        made = numbers(9).pin_memory().cuda(non_blocking=True) * 2
        side.record_event(end)
    end.wait()
    assert made.tolist() == list(range(0, 18, 2))
    end.synchronize()
    assert side.query() and start.elapsed_time(end) > 0
    with pytest.raises(ValueError, match="timing"):
        start.elapsed_time(side.record_event())


def test_a_copy_with_pinned_memory_does_not_wait(simulator):
    source, stream = numbers(9).pin_memory(), hr.cuda.current_stream()
    hr.ones(1).pin_memory()
    simulator.hold_all(True)
    back = source.cuda(non_blocking=True).to("cpu", non_blocking=True)
    assert back.is_pinned() and not stream.query() and not hr.equal(back, source)
    simulator.hold_all(False)
    stream.synchronize()
    assert hr.equal(back, source)


@pytest.mark.parametrize("pinned", [False, True])
def test_a_source_may_change_once_its_copy_has_returned(pinned):
    source = numbers(9).pin_memory() if pinned else numbers(9)
    sent = source.cuda(non_blocking=not pinned)
    source.zero_()
    assert sent.tolist() == list(range(9))


VIEWS = {
    "whole": lambda x: x,
    "transposed": lambda x: x.t(),
    "strided": lambda x: x[1:, ::2],
    "expanded": lambda x: x[0].expand(3, 6),
    "one": lambda x: x[2, 3],
    "none": lambda x: x[:0],
}
ROUTES = [("cpu", "cuda"), ("cuda", "cpu"), pytest.param("cuda:1", "cuda:0", marks=two_gpus)]


@pytest.mark.parametrize(("origin", "target"), ROUTES)
@pytest.mark.parametrize("non_blocking", [False, True])
def test_a_copy_takes_any_strides_and_dtype(origin, target, non_blocking):
    for view in VIEWS.values():
        expected, source = view(numbers(4, 6)), view(numbers(4, 6).to(origin))
        moved = source.to(target, non_blocking=non_blocking)
        wider = source.to(target, hr.float64, non_blocking)
        spaced = hr.zeros(2, *expected.shape, 2).to(target)
        spaced[..., 0].copy_(source, non_blocking)
        hr.cuda.synchronize()
        assert moved.stride() == expected.clone().stride() and wider.dtype == hr.float64
        assert moved.tolist() == wider.tolist() == expected.tolist() == spaced[1, ..., 0].tolist()
        assert not spaced.cpu()[..., 1].any()


@two_gpus
def test_a_copy_between_gpus_is_ordered_with_both_their_streams():
    with hr.cuda.Stream(1), hr.cuda.Stream(0):
        source = numbers(9).pin_memory().cuda(0, non_blocking=True)
        target = hr.zeros(9).pin_memory().cuda(1, non_blocking=True)
        target.copy_(source)
        source.zero_()
        assert source.tolist() == [0] * 9 and target.tolist() == list(range(9))


@pytest.mark.parametrize(("origin", "target"), ROUTES)
def test_a_copy_returns_the_gradient_to_its_source(origin, target):
    x = numbers(3).to(origin).requires_grad_()
    y = x.to(target, hr.float64)
    (first,) = hr.autograd.grad((y * y).sum(), x, create_graph=True)
    assert (first.device, first.dtype, first.tolist()) == (x.device, x.dtype, [0, 2, 4])
    (first.sum() + hr.zeros(3).to(target).copy_(x).sum().to(origin)).backward()
    assert (x.grad.device, x.grad.tolist()) == (x.device, [3, 3, 3])


def test_backward_runs_on_the_streams_of_the_forward_calls():
    x, streams, seen = numbers(9).cuda().requires_grad_(), [hr.cuda.Stream() for _ in "ab"], []
    y = x
    for stream in streams:
        stream.wait_stream(hr.cuda.current_stream())
    for stream, before in zip(streams, [streams[0], *streams]):
        stream.wait_stream(before)
        with stream:
            y = y * y
            y.register_hook(lambda _: seen.append(hr.cuda.current_stream()))
    hr.cuda.current_stream().wait_stream(streams[-1])
    (y + x).sum().backward()
    assert seen == streams[::-1] and hr.cuda.current_stream() == hr.cuda.default_stream()
    assert x.grad.tolist() == [4 * i**3 + 1 for i in range(9)]


def test_gradients_from_several_streams_are_summed_and_handed_to_the_caller():
    x, main = numbers(9).cuda().requires_grad_(), hr.cuda.current_stream()
    for way in ("grad", "backward"):
        parts = []
        for factor in (2.0, 3.0, 5.0):
            side = hr.cuda.Stream()
            side.wait_stream(main)
            with side:
                parts.append(x * factor)
            main.wait_stream(side)
        total = (parts[0] + parts[1] + parts[2]).sum()
        found = hr.autograd.grad(total, x)[0] if way == "grad" else total.backward() or x.grad
        assert found.tolist() == [10] * 9


def test_dlpack_shares_memory_and_orders_the_consumers_stream():
    with hr.cuda.Stream():
        made = numbers(9).pin_memory().cuda(non_blocking=True)
        capsule = made.__dlpack__(stream=1)
    shared = hr.from_dlpack(capsule)
    assert shared.data_ptr() == made.data_ptr() and shared.tolist() == list(range(9))


def test_a_pickle_and_a_deep_copy_stay_on_their_gpu():
    last = hr.cuda.device_count() - 1
    tensor = hr.nn.Parameter(numbers(2, 3).cuda(last).t())
    for again in (pickle.loads(pickle.dumps(tensor)), copy.deepcopy(tensor)):
        assert (type(again), again.device, again.requires_grad) == (type(tensor), tensor.device, 1)
        assert again.tolist() == [[0, 3], [1, 4], [2, 5]] and again.data_ptr() != tensor.data_ptr()


def saved(thing):
    hr.save(thing, file := io.BytesIO())
    return file.getvalue()


@two_gpus
@pytest.mark.parametrize(
    ("map_location", "places"),
    [
        (None, ["cpu", "cuda:0", "cuda:1"]),
        ("cpu", ["cpu"] * 3),
        (hr.device("cuda", 1), ["cuda:1"] * 3),
        ({"cuda:1": "cuda:0", "cuda:0": "cpu"}, ["cpu", "cpu", "cuda:0"]),
        (lambda tensor, place: tensor if place == "cuda:0" else None, ["cpu", "cpu", "cuda:1"]),
    ],
)
def test_a_checkpoint_goes_back_to_its_devices_or_where_it_is_told(map_location, places):
    tensors = {place: numbers(2, 3).to(place).t() for place in ("cpu", "cuda:0", "cuda:1")}
    for thing in (tensors, {**tensors, "note": b"bytes"}):
        loaded = hr.load(io.BytesIO(saved(thing)), map_location)
        assert [str(loaded[name].device) for name in tensors] == places
        assert all(loaded[name].tolist() == tensors[name].tolist() for name in tensors)
        assert loaded.get("note") == thing.get("note")


def test_a_checkpoint_keeps_every_kind_of_tensor():
    kinds = [numbers(3).to(hr.complex128), numbers(2, 2).to_sparse(), numbers(3)]
    tensors = [tensor.cuda() for tensor in kinds]
    tensors[-1].requires_grad_()
    loaded = hr.load(io.BytesIO(saved(tensors)))
    assert all(it.is_cuda for it in loaded) and loaded[-1].requires_grad and loaded[-1].is_leaf
    for found, expected in zip(loaded, kinds):
        assert hr.equal(found.cpu().to_dense(), expected.to_dense())


def test_a_checkpoint_of_an_absent_gpu_says_what_to_do():
    good = saved([hr.ones(1).cuda()])
    assert good.count(b'"headrace.gpu.0":"0"') == 1
    far, damaged = (good.replace(b'gpu.0":"0"', b'gpu.0":"%s"' % it) for it in (b"9", b"x"))
    with pytest.raises(hr.Error, match="has tensors of cuda:9.*map_location") as caught:
        hr.load(io.BytesIO(far))
    assert not isinstance(caught.value, hr.DataError)
    assert hr.load(io.BytesIO(far), "cpu")[0].tolist() == [1]
    with pytest.raises(hr.DataError, match="is damaged: the GPU of '0' is 'x'"):
        hr.load(io.BytesIO(damaged))
    with pytest.raises(ZeroDivisionError):
        hr.load(io.BytesIO(good), lambda *_: 1 / 0)
