"""The pixels of each operation against Pillow's and torchvision's, over sizes, channels and dtypes.

A direct call draws from torch's generator as torchvision does, so a seed fixes the parameters.
"""

import itertools
import random

import pytest
import torch
from torchvision import tv_tensors
from torchvision.transforms import InterpolationMode, v2
from torchvision.transforms.v2 import functional as F

import headrace as hr
from headrace.torch.transforms import v2 as ours

SIZES = [(1, 1), (1, 9), (7, 1), (2, 2), (3, 3), (5, 67), (33, 33), (41, 18), (24, 130)]


@pytest.fixture(autouse=True)
def _seeded_on_one_thread():
    """On images this small, PyTorch's threads mostly wait for each other."""
    torch.default_generator.manual_seed(0)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def images(seed):
    """uint8 tensors that are noise, dull or flat, in each size and with 1 and 3 channels."""
    rng = random.Random(seed)
    generator = torch.Generator().manual_seed(seed)
    for size, channels in itertools.product(SIZES, (1, 3)):
        low, high = rng.choice([(0, 256), (0, 256), (40, 200), (90, 99), (7, 8)])
        yield torch.randint(low, high, (channels, *size), dtype=torch.uint8, generator=generator)


def both(name, arguments, image, seed=0):
    results = []
    for module in (ours, v2):
        torch.default_generator.manual_seed(seed)  # torch.manual_seed takes milliseconds
        result = getattr(module, name)(**arguments)(image)
        results.append(result if isinstance(result, torch.Tensor) else F.pil_to_tensor(result))
    assert results[0].dtype == results[1].dtype
    assert results[0].shape == results[1].shape, (name, arguments)
    return results


def compare(name, arguments_for, *, kinds=("picture", "uint8", "float32"), rounding=(), rounds=3):
    """Levels are equal, but that in the kinds of `rounding` one in 1,000 may differ by one."""
    for kind in kinds:
        differing = total = 0
        for seed in range(rounds):
            rng = random.Random(seed)
            for levels in images(seed):
                image = F.to_pil_image(levels) if kind == "picture" else levels
                if kind == "float32":
                    image = (levels + torch.rand(levels.shape)) / 256
                arguments = arguments_for(rng, *levels.shape, 1 if kind == "float32" else 255)
                got, expected = both(name, arguments, image, rng.randrange(1 << 30))
                error = (got.double() - expected.double()).abs()
                most = 2e-5 if kind == "float32" else int(kind in rounding)
                assert error.max() <= most, (kind, levels.shape, arguments)
                differing += int((error >= 1).sum())
                total += error.numel()
        assert differing <= total / 1000, kind


def a_fill(rng, channels, top):
    levels = [rng.randrange(256) for _ in range(channels)]
    numbers = levels if top == 255 else [level / 255 for level in levels]
    return rng.choice([0, numbers[0], numbers])


@pytest.mark.parametrize("aspect", ["brightness", "contrast", "saturation"])
def test_a_factor_gives_the_same_levels(aspect):
    ranges = [(0, 0), (0.5, 0.5), (0, 1), (1, 2), (0, 2), (7, 8)]
    compare("ColorJitter", lambda rng, *_: {aspect: rng.choice(ranges)})


def test_a_turn_of_hue_gives_the_same_levels():
    ranges = [(-0.5, -0.5), (0.5, 0.5), (-0.5, 0.5), (-0.5, 0.5), (-0.01, 0.01)]
    compare("ColorJitter", lambda rng, *_: {"hue": rng.choice(ranges)})


@pytest.mark.parametrize("step", [61, pytest.param(1, marks=pytest.mark.long)])
def test_the_whole_colour_cube_turns_and_greys_as_in_pillow(step):
    codes = torch.arange(0, 1 << 24, step, dtype=torch.int32)
    cube = torch.stack([codes >> 16, codes >> 8 & 255, codes & 255]).to(torch.uint8)
    picture = F.to_pil_image(cube[:, : len(codes) // 512 * 512].reshape(3, -1, 512))
    for name, arguments in [
        ("ColorJitter", {"hue": (0.13, 0.13)}),
        ("ColorJitter", {"hue": (-0.31, -0.31)}),
        ("Grayscale", {}),
    ]:
        assert torch.equal(*both(name, arguments, picture))


@pytest.mark.parametrize(
    ("name", "arguments_for"),
    [
        ("Grayscale", lambda rng, *_: {"num_output_channels": rng.choice([1, 3])}),
        ("RandomAutocontrast", lambda *_: {"p": 1}),
        ("RandomEqualize", lambda *_: {"p": 1}),
        ("RandomInvert", lambda *_: {"p": 1}),
        ("RandomPosterize", lambda rng, *_: {"bits": rng.randint(1, 8), "p": 1}),
        ("RandomSolarize", lambda rng, c, h, w, top: {"threshold": rng.random() * top, "p": 1}),
        ("RandomAdjustSharpness", lambda rng, *_: {"sharpness_factor": rng.random() * 3, "p": 1}),
    ],
)
def test_a_change_of_tone_gives_the_same_levels(name, arguments_for):
    compare(name, arguments_for)


def test_a_blur_differs_only_in_the_rounding_of_its_sums():
    def arguments(rng, channels, height, width, top):
        sizes = [2 * rng.randint(0, min(11, extent - 1)) + 1 for extent in (width, height)]
        return {"kernel_size": sizes, "sigma": (0.1, 4.0)}

    compare("GaussianBlur", arguments, rounding=("picture", "uint8"), rounds=1)


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "symmetric"])
def test_padding_and_cutting_give_the_same_pixels(mode):
    def arguments(rng, channels, height, width, top):
        sides = [rng.randint(-(n // 4), n // 2) for n in (width, height) * 2]
        fill = a_fill(rng, channels, top) if mode == "constant" else 0
        return {"padding": sides, "fill": fill, "padding_mode": mode}

    compare("Pad", arguments)


@pytest.mark.parametrize("mode", ["reflect", "symmetric"])
def test_a_mirror_wider_than_a_picture_repeats(mode):
    compare("Pad", lambda *_: {"padding": [9, 80, 70, 3], "padding_mode": mode}, kinds=["picture"])


def a_rotation(rng, channels, height, width, top):
    angle = rng.choice([0, 90, 180, -90, 45, 30, rng.uniform(-400, 400), rng.uniform(-30, 30)])
    return {
        "degrees": (angle, angle),
        "expand": rng.random() < 0.5,
        "center": rng.choice([None, None, [0, 0], [rng.uniform(0, width), rng.uniform(0, height)]]),
        "fill": a_fill(rng, channels, top),
    }


def an_affine_map(rng, channels, height, width, top):
    arguments = a_rotation(rng, channels, height, width, top)
    del arguments["expand"]
    return arguments | {
        "degrees": rng.choice([0, arguments["degrees"]]),
        "translate": rng.choice([None, (0.5, 0.5)]),
        "scale": rng.choice([None, (2, 2), (0.5, 0.5), (0.3, 3), (0.001, 0.001)]),
        "shear": rng.choice([None, 30, (0, 0, -30, 30), (-30, 30, -30, 30)]),
    }


WARPS = [("RandomRotation", a_rotation), ("RandomAffine", an_affine_map)]


@pytest.mark.parametrize(("name", "arguments_for"), WARPS)
@pytest.mark.parametrize("mode", ["nearest", "bilinear", "bicubic"])
def test_a_picture_is_warped_as_pillow_warps_it(name, arguments_for, mode):
    how = {"interpolation": InterpolationMode(mode)}
    compare(name, lambda *given: arguments_for(*given) | how, kinds=["picture"], rounds=6)


@pytest.mark.parametrize(("name", "arguments_for"), WARPS)
def test_a_tensor_is_warped_bilinearly_as_in_torchvision(name, arguments_for):
    how = {"interpolation": InterpolationMode.BILINEAR}
    kinds = ["uint8", "float32"]
    compare(name, lambda *given: arguments_for(*given) | how, kinds=kinds, rounding=["uint8"])


@pytest.mark.parametrize(("name", "arguments_for"), WARPS)
def test_masks_of_any_dtype_take_the_nearest_pixel(name, arguments_for):
    rng = random.Random(0)
    differing = total = 0
    dtypes = [torch.bool, torch.uint8, torch.int16, torch.int32, torch.int64]
    for size, lead, dtype in itertools.product(SIZES[::2], [(), (0,), (5,), (2, 2)], dtypes):
        mask = tv_tensors.Mask(
            torch.randint(0, 99, (*lead, *size)) % rng.choice([2, 99]), dtype=dtype
        )
        arguments = arguments_for(rng, 1, *size, 255) | {"fill": rng.choice([0, 1])}
        got, expected = both(name, arguments, mask, rng.randrange(1 << 30))
        differing += int((got != expected).sum())
        total += got.numel()
    # Between two pixels that are equally near, torchvision's choice follows the processor's BLAS.
    assert differing <= total / 1000


def test_a_tensor_is_warped_bicubically_as_by_grid_sample():
    image = torch.rand(3, 21, 21)
    turn = torch.tensor(30.0).deg2rad()
    theta = torch.tensor([[[turn.cos(), -turn.sin(), 0], [turn.sin(), turn.cos(), 0]]])
    grid = torch.nn.functional.affine_grid(theta, [1, 3, 21, 21], align_corners=False)
    sampled = torch.nn.functional.grid_sample(
        torch.cat([image, torch.ones(1, 21, 21)])[None], grid, "bicubic", align_corners=False
    )[0]
    got = ours.RandomRotation((30, 30), InterpolationMode.BICUBIC, fill=0.5)(image)
    torch.testing.assert_close(got, (sampled[:3] - 0.5) * sampled[3] + 0.5, atol=2e-5, rtol=0)


def test_each_image_of_a_strided_batch_is_changed_by_itself_and_the_input_is_kept():
    batch = torch.randint(0, 256, (2, 2, 19, 23, 3), dtype=torch.uint8).permute(0, 1, 4, 2, 3)
    batch[0, 1] //= 3
    before = batch.clone()
    for name, arguments in [
        ("ColorJitter", {"brightness": 0.4, "contrast": 0.4, "saturation": 0.4, "hue": 0.1}),
        ("RandomAutocontrast", {"p": 1}),
        ("RandomEqualize", {"p": 1}),
        ("RandomAdjustSharpness", {"sharpness_factor": 2, "p": 1}),
        ("Grayscale", {}),
        ("Pad", {"padding": 2, "fill": [1, 2, 3]}),
        ("RandomErasing", {"p": 1, "value": [1, 2, 3]}),
        ("RandomVerticalFlip", {"p": 1}),
        ("RandomRotation", {"degrees": (90, 90), "expand": True}),
    ]:
        assert torch.equal(*both(name, arguments, batch)), name
        assert torch.equal(batch, before), name


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_a_half_precision_image_is_worked_on_in_float32(dtype):
    image = torch.rand(3, 17, 35).to(dtype)
    for name, arguments in [
        ("ColorJitter", {"saturation": (1.5, 1.5)}),
        ("GaussianBlur", {"kernel_size": 5, "sigma": 1.0}),
        ("RandomRotation", {"degrees": (9, 9), "interpolation": InterpolationMode.BILINEAR}),
    ]:
        expected = getattr(v2, name)(**arguments)(image.float()).to(dtype)
        torch.testing.assert_close(getattr(ours, name)(**arguments)(image), expected)


def converted(tensor, name, scale):
    image = hr.from_dlpack(tensor.reshape(1, 1, -1))
    return torch.from_dlpack(hr.transforms.v2.ToDtype(getattr(hr, name), scale)(image)).flatten()


@pytest.mark.parametrize("scale", [False, True])
def test_every_dtype_converts_to_every_other_bit_for_bit(scale):
    integers = ["bool", "uint8", "int8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
    names = [*integers, "float16", "bfloat16", "float32", "float64"]
    for source, target in itertools.product(names, names):
        if source in integers:
            values = torch.randint(-(2**62), 2**62, (1100,))
        else:
            values = torch.rand(1100, dtype=torch.float64) * (0.99 if scale else 120)
        values = values.to(getattr(torch, source))
        # PyTorch overflows in these, without a word.
        overflows = scale and source == "float16" and target in ("int32", "int64")
        try:
            expected = None if overflows else F.to_dtype(values, getattr(torch, target), scale)
        except (RuntimeError, TypeError):
            expected = None
        if expected is None:
            with pytest.raises(TypeError, match=f"cannot scale {source} to {target}"):
                converted(values, target, scale)
        else:
            got = converted(values, target, scale)
            assert got.dtype == expected.dtype
            assert torch.equal(got.view(torch.uint8), expected.view(torch.uint8)), (source, target)


@pytest.mark.parametrize("name", ["float16", "bfloat16"])
def test_every_half_widens_exactly_and_every_tie_rounds_to_even(name):
    dtype = getattr(torch, name)
    halves = torch.arange(-(1 << 15), 1 << 15).to(torch.int16).view(dtype)
    wide = halves.float()
    exact = {"rtol": 0, "atol": 0, "equal_nan": True}
    torch.testing.assert_close(converted(halves, "float32", False), wide, **exact)
    ties = wide[:-1] / 2 + wide[1:] / 2
    near = torch.cat([wide, ties, ties.nextafter(wide[1:]), ties.nextafter(wide[:-1])])
    torch.testing.assert_close(converted(near, name, False), near.to(dtype), **exact)
    # These would fall back on the tie if they went through float32.
    above = ties.double().nextafter(wide[1:].double())[ties.abs() > 1e-30]
    torch.testing.assert_close(converted(above, name, False), above.to(dtype), **exact)


def test_a_float_that_an_integer_cannot_hold_becomes_the_nearest_that_it_can():
    values = torch.tensor([-1e30, -3.7, float("nan"), 254.9, 256, float("inf")])
    assert converted(values, "uint8", False).tolist() == [0, 0, 0, 254, 255, 255]
    assert converted(values, "int64", False).tolist() == [-(2**63), -3, 0, 254, 256, 2**63 - 1]
