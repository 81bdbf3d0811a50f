"""What goes through cuBLAS, cuDNN, cuFFT and cuSOLVER: layouts, switches, plans and errors.

test_device_operators.py has each operator's usual cases. These are the paths that it leaves out.
"""

import copy
import math
import threading

import pytest
import torch

import headrace as hr
from headrace import nn
from headrace.backends import cuda, cudnn
from headrace.nn import functional as F
from support import on_device
from support.operators import assert_same, t, to_headrace

HALVES = ("float16", "bfloat16")
SINGLE = ("float32",)


def agree(code, *args, dtypes=SINGLE, **options):
    """The device does as the CPU, in each dtype, with the first gradient of float32."""
    for dtype in dtypes:
        results = []

        def recorded(lib, *given, results=results, **keywords):
            results.append(code(lib, *given, **keywords))
            return results[-1]

        on_device.agree(recorded, *args, depth="all", dtypes=(dtype,), gradients=1, **options)
        assert results, f"both refuse {dtype}"


def random(*shape, dtype=hr.float32):
    generator = torch.Generator().manual_seed(math.prod(shape))
    return to_headrace(torch.randn(shape, generator=generator)).to(dtype).cuda()


@pytest.fixture(autouse=True)
def _switches_restored():
    with cudnn.flags(enabled=True, allow_tf32=False):
        yield
    cuda.matmul.allow_tf32 = False
    cuda.matmul.allow_fp16_reduced_precision_reduction = True


@pytest.mark.parametrize("left", ["contiguous", "transposed", "gaps", "expanded"])
@pytest.mark.parametrize("right", ["contiguous", "transposed"])
def test_products_read_every_layout(left, right):
    def code(lib, c, a, b):
        return a @ b, a[0] @ b[0], a[:, :1] @ b[..., :1], lib.baddbmm(c, a, b, beta=2, alpha=3)

    args = t(5), t(3, 4, 6, layout=left), t(3, 6, 5, layout=right)
    agree(code, *args, dtypes=("float32", "complex128", "int16"))


def test_a_product_without_terms_still_scales_its_addend():
    c, a = hr.ones(2, 2, device="cuda"), hr.full((2, 3), math.nan, device="cuda")
    assert hr.addmm(c, a, a.T, beta=3, alpha=0).tolist() == [[3, 3], [3, 3]]
    assert hr.addmm(c, a[:, :0], a.T[:0], beta=3).tolist() == [[3, 3], [3, 3]]
    assert (a[:, :0] @ a.T[:0]).tolist() == [[0, 0], [0, 0]]


def test_products_of_16_bit_floats_are_summed_in_float32():
    for dtype in (hr.float16, hr.bfloat16):
        ones = hr.ones(2, 4096, dtype=dtype, device="cuda")
        assert F.linear(ones, ones, ones[0, :2] * 32).tolist() == [[4128.0] * 2] * 2


def test_a_transposed_or_narrowed_factor_is_not_copied(simulator):
    a, b = random(8, 6), random(8, 9)
    before = simulator.calls("cudaLaunchKernel")
    a.T @ b[:, 2:7]
    assert simulator.calls("cudaLaunchKernel") == before
    assert simulator.calls("cublasGemmEx_64") == 1


def test_products_round_to_tf32_only_when_allowed(simulator):
    fine = 1 + 2**-20
    a, one = hr.full((2, 1), fine, device="cuda"), hr.ones(1, 2, device="cuda")
    assert (a @ one)[0, 0].item() == fine
    cuda.matmul.allow_tf32 = True
    assert (a @ one)[0, 0].item() == 1
    assert (a.double() @ one.double())[0, 0].item() == fine


def test_sums_of_16_bit_floats_stay_wide_on_request(simulator):
    a = random(2, 2, dtype=hr.float16)
    a @ a
    assert simulator.calls("cublasSetMathMode(exact sums)") == 0
    cuda.matmul.allow_fp16_reduced_precision_reduction = False
    a @ a
    a.bfloat16() @ a.bfloat16()
    assert simulator.calls("cublasSetMathMode(exact sums)") == 1


CONVOLUTIONS = {
    "grouped": (
        lambda f, x, w: f.conv2d(x, w, None, (2, 1), 1, (1, 2), 2),
        (2, 4, 6, 7),
        (6, 2, 3, 2),
    ),
    "uneven padding": (lambda f, x, w: f.conv1d(x, w, padding="same"), (2, 3, 6), (2, 3, 4)),
    "volumes": (
        lambda f, x, w: f.conv3d(x, w, w[:, 0, 0, 0, 0], 2),
        (1, 2, 4, 5, 3),
        (3, 2, 2, 2, 1),
    ),
    "transposed": (
        lambda f, x, w: f.conv_transpose2d(x, w, None, (2, 1), 1, (1, 2), 2, (1, 3)),
        (2, 4, 3, 4),
        (4, 3, 3, 2),
    ),
    "no channels": (lambda f, x, w: f.conv2d(x, w), (2, 0, 3, 3), (2, 0, 2, 2)),
}


@pytest.mark.parametrize("enabled", [True, False], ids=["cudnn", "plain"])
@pytest.mark.parametrize("kind", CONVOLUTIONS)
def test_convolutions_and_their_gradients_are_the_cpus(kind, enabled):
    convolve, images, weight = CONVOLUTIONS[kind]
    cudnn.enabled = enabled

    def code(lib, x, w):
        return convolve(F, x, w)

    agree(code, t(*images), t(*weight), dtypes=("float32", "complex64", "int64"))
    if len(images) == 4:
        agree(code, t(*images, layout="channels_last"), t(*weight), dtypes=("float32", *HALVES))


def test_a_plan_is_made_once_for_each_shape_and_alignment(simulator):
    memory, w = random(1 + 3 * 9 * 11), random(2, 3, 3, 3)

    def lookups(x):
        before = simulator.calls("cudnnBackendGetAttribute")
        assert_same(F.conv2d(x, w).cpu(), torch.conv2d(*(torch.tensor(y.tolist()) for y in (x, w))))
        return simulator.calls("cudnnBackendGetAttribute") - before

    for x in (memory[:-1].view(1, 3, 9, 11), memory[1:].view(1, 3, 9, 11), random(1, 3, 11, 9)):
        assert lookups(x) > 0
        assert lookups(x) == 0


def test_convolutions_round_to_tf32_only_when_allowed(simulator):
    fine = 1 + 2**-20
    x, w = hr.full((1, 8, 1, 1), fine, device="cuda"), hr.ones(1, 8, 1, 1, device="cuda")
    assert F.conv2d(x, w).item() == 8 * fine
    cudnn.allow_tf32 = True
    assert F.conv2d(x, w).item() == 8


def test_deterministic_convolutions_repeat_their_bits(simulator):
    x, w = random(1, 2, 4, 4, dtype=hr.float64), random(2, 2, 2, 2, dtype=hr.float64)

    def repeats():
        return F.conv2d(x, w).tolist() == F.conv2d(x, w).tolist()

    assert not repeats()
    with on_device.deterministic():
        assert repeats()
    cudnn.deterministic = True
    assert repeats()


def test_a_benchmark_times_the_plans_once(simulator):
    x, w = random(1, 2, 5, 13), random(2, 2, 2, 2)
    cudnn.benchmark = True
    for _ in range(2):
        on_device.assert_as_on_cpu(F.conv2d(x, w), F.conv2d(x.cpu(), w.cpu()))
        assert simulator.calls("cudaEventElapsedTime") == 2


def test_a_convolution_takes_a_leaner_plan_when_its_workspace_does_not_fit(simulator):
    x, w = random(1, 1, 600, 600), random(1, 1, 1, 1)
    wanted = F.conv2d(x.cpu(), w.cpu(), stride=100)
    F.conv2d(x, w, stride=100)
    hr.cuda.empty_cache()
    simulator.set_memory_limit(0, simulator.allocated_bytes(0) + (2 << 20))
    before = hr.cuda.memory_stats()["num_ooms"]
    on_device.assert_as_on_cpu(F.conv2d(x, w, stride=100), wanted)
    assert hr.cuda.memory_stats()["num_ooms"] > before


def test_a_workspace_is_held_only_for_its_call_and_its_lack_is_the_allocators_error(simulator):
    a = random(3, 3)
    before = hr.cuda.memory_allocated()
    a @ a
    assert hr.cuda.memory_allocated() == before
    with hr.cuda.stream(hr.cuda.Stream()):
        hr.cuda.empty_cache()
        simulator.set_memory_limit(0, simulator.allocated_bytes(0) + (2 << 20))
        with pytest.raises(hr.cuda.OutOfMemoryError, match=r"4\.00 MiB"):
            a @ a


@pytest.mark.parametrize("enabled", [True, False], ids=["cudnn", "plain"])
@pytest.mark.parametrize("layout", ["contiguous", "channels_last"])
def test_pooling_is_the_cpus(layout, enabled):
    cudnn.enabled = enabled

    def code(lib, x):
        return (
            *F.max_pool2d(x, 3, (2, 1), 1, (1, 2), return_indices=True),
            *F.adaptive_max_pool2d(x, (3, 9), return_indices=True),
            F.avg_pool2d(x, 3, 2, 1),
            F.avg_pool2d(x, (3, 2), 1, 1, count_include_pad=False),
            F.avg_pool2d(x, 3, 2, ceil_mode=True),
            F.avg_pool2d(x, 2, divisor_override=3),
            F.adaptive_avg_pool2d(x, (4, 3)),
        )

    agree(code, t(2, 3, 6, 7, layout=layout), dtypes=("float32", "float16"))


@pytest.mark.parametrize("enabled", [True, False], ids=["cudnn", "plain"])
@pytest.mark.parametrize(
    "x", [t(3, 4, 4, 2), t(2, 4, 3, 3, layout="channels_last"), t(700, 4), t(3, 4, 1500)], ids=repr
)
def test_batch_norm_and_its_running_statistics_are_the_cpus(x, enabled):
    cudnn.enabled = enabled

    def code(lib, x, weight, bias):
        mean, variance = lib.zeros(8)[::2], lib.ones(4)
        trained = F.batch_norm(x, mean, variance, weight, bias, True, 0.25)
        return trained, F.batch_norm(x, mean, variance, weight, bias), mean, variance

    agree(code, x, t(4), t(4), tol=1e-4)


@pytest.mark.parametrize("dtype", HALVES)
def test_batch_norm_takes_16_bit_images_with_float32_parameters(dtype):
    x, weight = random(4, 2, 4, 4, dtype=getattr(hr, dtype)), random(2)
    found = []
    for device in ("cuda", "cpu"):
        leaves = [y.detach().to(device).requires_grad_() for y in (x, weight)]
        output = F.batch_norm(leaves[0], None, None, leaves[1], training=True)
        found.append([output, *hr.autograd.grad(output, leaves, x.to(device).flip(0))])
    on_device.assert_as_on_cpu(*found, tol=2e-2)


@pytest.mark.parametrize("call", ["SetPoolingNdDescriptor", "PoolingForward", "PoolingBackward"])
def test_our_kernel_pools_what_cudnn_does_not_support(simulator, call):
    simulator.fail("cudnn" + call, 3000, times=100)  # CUDNN_STATUS_NOT_SUPPORTED
    agree(lambda lib, x: F.avg_pool2d(x, 3, 2, 1), t(2, 3, 7, 6))
    assert simulator.calls("cudnn" + call) > 0


def test_cudnn_does_pooling_and_batch_norm_unless_it_is_off(simulator):
    names = ("PoolingForward", "PoolingBackward", "BatchNormalizationBackward", "BackendExecute")
    x = random(2, 2, 4, 4).requires_grad_()
    for cudnn.enabled in (True, False):
        y = F.avg_pool2d(F.batch_norm(x, None, None, training=True), 2)
        F.conv2d(y.detach(), y.detach())
        y.sum().backward()
        assert [simulator.calls("cudnn" + name) for name in names] == [1, 1, 1, 1]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"is_causal": True, "scale": 0.3},
        {"dropout_p": 0.4},
        {"attn_mask": t(2, 1, 5, 7, grad=False)},
        {"attn_mask": t(values=[[True] * 3 + [False] * 4] * 4 + [[False] * 7], dtype="bool")},
    ],
    ids=lambda options: "-".join(options) or "plain",
)
def test_attention_with_shared_heads_is_the_cpus(options):
    def code(lib, q, k, v, **given):
        return F.scaled_dot_product_attention(q.transpose(1, 2), k, v, enable_gqa=True, **given)

    args = t(2, 5, 4, 3), t(2, 2, 7, 3), t(2, 2, 7, 6, layout="transposed")
    agree(code, *args, dtypes=("float32", "float16"), **options)


@pytest.mark.parametrize(("keys", "options"), [(3, {"dropout_p": 0.5}), (530, {"is_causal": True})])
def test_long_attention_goes_in_blocks_of_queries(keys, options):
    def code(lib, q, k, v):
        return F.scaled_dot_product_attention(q, k, v, **options)

    heads = 2 if keys == 3 else 1
    agree(code, t(1, heads, 520, 2), t(1, heads, keys, 2), t(1, heads, keys, 2), tol=1e-4)


def test_fourier_transforms_of_any_dimensions_are_the_cpus():
    def code(lib, x):
        spectrum = lib.fft.rfftn(x, norm="ortho")
        return (
            spectrum,
            lib.fft.ifftn(spectrum, dim=(3, 0)),
            lib.fft.ihfft(x.flatten()[1:9]),
            # These are not Hermitian.
            lib.fft.irfftn(spectrum * 1j, (4, 5), (3, 1)),
            lib.fft.hfft(spectrum * 1j, dim=2),
        )

    agree(code, t(2, 3, 4, 2, 5, layout="transposed"), tol=1e-4)


def test_an_fft_plan_is_kept_until_256_others_have_been_used(simulator):
    x = random(300, 7)
    hr.fft.rfft(x)
    hr.fft.rfft(x)
    assert simulator.calls("cufftXtMakePlanMany") == 1
    for rows in range(1, 257):
        hr.fft.rfft(x[:rows])
    hr.fft.rfft(x)
    assert simulator.calls("cufftXtMakePlanMany") == 258
    assert simulator.calls("cufftDestroy") >= 2


@pytest.mark.parametrize("batch", [(), (3,)], ids=["one", "batch"])
@pytest.mark.parametrize("dtype", [hr.float32, hr.complex128], ids=str)
def test_factors_multiply_back_to_their_matrices(batch, dtype):
    def check(found, wanted):
        on_device.assert_as_on_cpu(found, wanted.cpu().to(found.dtype), tol=1e-4)

    def matrices(m, n):
        parts = random(*batch, m, n, 2, dtype=hr.float64)
        return (hr.view_as_complex(parts) if dtype.is_complex else parts[..., 0]).to(dtype)

    for a in (matrices(4, 4), matrices(5, 3), matrices(3, 5)):
        p, lower, upper = hr.linalg.lu(a)
        check(p @ lower @ upper, a)
        q, r = hr.linalg.qr(a, "complete")
        check(q @ r, a)
        u, s, vh = hr.linalg.svd(a, False, driver="gesvdj")
        check(u * s.unsqueeze(-2) @ vh, a)
        check(hr.linalg.lstsq(a, a).solution, hr.linalg.pinv(a.cpu()) @ a.cpu())
    a = matrices(4, 4)
    check(a @ hr.linalg.solve(a, a.mT), a.mT)
    values, vectors = hr.linalg.eig(a)
    assert values.imag.any()
    check(vectors * values.unsqueeze(-2) @ vectors.inverse(), a)
    a = a @ a.mH
    values, vectors = hr.linalg.eigh(a.triu(), "U")
    check(vectors * values.unsqueeze(-2) @ vectors.mH, a)
    factor = hr.linalg.cholesky(a)
    check(factor @ factor.mH, a)


def test_a_bad_matrix_is_named_as_on_the_cpu():
    a = hr.stack([hr.eye(2), hr.zeros(2, 2)]).cuda()
    with pytest.raises(hr.linalg.LinAlgError, match="batch entry 1 is singular"):
        hr.linalg.inv(a)
    with pytest.raises(hr.linalg.LinAlgError, match="batch entry 1 is not positive-definite"):
        hr.linalg.cholesky(a)
    for iterate in (hr.linalg.svd, hr.linalg.eigh, hr.linalg.eig):
        with pytest.raises(hr.linalg.LinAlgError, match="batch entry 1 holds NaN or infinity"):
            iterate(a / a.amax((1, 2), True))
    pivots = hr.tensor([1, 3], dtype=hr.int32, device="cuda")
    with pytest.raises(RuntimeError, match="lu_solve: pivots must be from 1 to 2, not 3"):
        hr.linalg.lu_solve(a[0], pivots, a[0]).cpu()


def test_cholesky_fails_at_the_first_minor_that_holds_a_nan():
    a = hr.eye(3).repeat(4, 1, 1)
    a[1, 0, 0] = a[2, 2, 1] = math.nan
    a[3, 1, 1] = -1
    assert hr.linalg.cholesky_ex(a.cuda()).info.tolist() == [0, 1, 3, 2]
    with pytest.raises(hr.linalg.LinAlgError, match="not positive-definite"):
        hr.linalg.cholesky(a[2].cuda())


WORK = {
    "cublasGemmEx_64": lambda x: x[0, 0] @ x[1, 1],
    "cublasGemmStridedBatchedEx_64": lambda x: x @ x,
    "cublasStrsmBatched": lambda x: hr.linalg.solve_triangular(x, x, upper=True),
    "cudnnBackendExecute": lambda x: F.conv2d(x, x),
    "cudnnPoolingForward": lambda x: F.avg_pool2d(x, 2),
    "cudnnBatchNormalizationForwardTraining": lambda x: F.batch_norm(x, None, None, training=True),
    "cufftXtExec": hr.fft.rfft2,
    "cusolverDnXgeqrf": lambda x: hr.linalg.qr(x).R,
}


@pytest.mark.parametrize("function", WORK)
def test_a_librarys_failure_names_the_call_and_does_not_last(simulator, function):
    x = random(2, 2, 3, 3)
    simulator.fail(function, 5000 if function.startswith("cudnn") else 6)
    with pytest.raises(RuntimeError, match=function.replace("cublasS", "cublas<t>")):
        WORK[function](x)
    on_device.assert_as_on_cpu(WORK[function](x), WORK[function](x.cpu()), tol=1e-4)


@pytest.mark.parametrize("function", WORK)
def test_a_library_works_on_the_current_stream_of_its_tensors_device(simulator, function):
    wanted = WORK[function](random(2, 2, 3, 3).cpu())
    stream = hr.cuda.Stream(1)
    with hr.cuda.stream(stream), hr.cuda.device(0):
        x = random(2, 2, 3, 3).to("cuda:1")
        hr.cuda.synchronize(1)
        found = WORK[function](x)
        assert simulator.queued(1, stream.cuda_stream) > 0
        assert simulator.queued(1, None) == simulator.queued(0, None) == 0
        on_device.assert_as_on_cpu(found, wanted, tol=1e-4)


def test_threads_on_their_own_streams_do_not_disturb_each_other():
    x = random(2, 2, 3, 3)
    hr.cuda.synchronize()
    found = {}

    def run(scale):
        with hr.cuda.stream(hr.cuda.Stream()):
            found[scale] = [work(x * scale).cpu() for work in WORK.values() for _ in range(3)]

    threads = [threading.Thread(target=run, args=(scale,)) for scale in (1, 2, 3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for scale in (1, 2, 3):
        wanted = [work(x.cpu() * scale) for work in WORK.values() for _ in range(3)]
        on_device.assert_as_on_cpu([y.cuda() for y in found[scale]], wanted, tol=1e-4)


def small_cnn():
    return nn.Sequential(
        *(nn.Conv2d(3, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(3, 2, 1)),
        *(nn.Conv2d(4, 8, 3, 2, 1, groups=2), nn.GroupNorm(2, 8), nn.ConvTranspose2d(8, 4, 2, 2)),
        *(nn.AvgPool2d(2), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4, 5)),
    ), (4, 3, 8, 8)


def small_transformer():
    layer = nn.TransformerEncoderLayer(8, 2, 16, dropout=0.1, batch_first=True)
    return nn.Sequential(layer, nn.Flatten(), nn.Linear(48, 5)), (4, 6, 8)


@pytest.mark.parametrize("make", [small_cnn, small_transformer])
def test_training_steps_are_the_cpus(make):
    hr.manual_seed(0)
    model, shape = make()
    found = []
    for device in ("cuda", "cpu"):
        hr.manual_seed(1)
        own = copy.deepcopy(model).to(device)
        optimizer = hr.optim.SGD(own.parameters(), lr=0.1, momentum=0.9)
        for _ in range(2):
            optimizer.zero_grad()
            F.cross_entropy(own(random(*shape).to(device)), hr.arange(4).to(device)).backward()
            optimizer.step()
        found.append(list(own.state_dict().values()))
    on_device.assert_as_on_cpu(*found, tol=1e-4)
    assert not hr.equal(found[1][0], next(model.parameters()))


def test_the_cudnn_in_use_tells_its_version():
    assert cudnn.is_available()
    assert cudnn.version() // 10000 == 9
    assert cuda.is_built()
