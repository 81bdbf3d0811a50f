"""The native transforms against Pillow and torchvision, alone and among Python callables."""

import pickle
import random
import subprocess
import sys

import numpy as np
import pytest
import torch
import torchvision.transforms as V
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from torchvision.transforms import v2

import headrace as hr
import headrace.torch.transforms as TT
import headrace.transforms as T
from headrace.transforms._lowering import native_transform
from support.images import encode, hwc, picture, pillow_rgb, run

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
EDGES = st.integers(1, 70)
SIZES = st.tuples(EDGES, EDGES)


def as_torch(tensor):
    return torch.from_dlpack(tensor)


def assert_same(ours, theirs):
    torch.testing.assert_close(as_torch(ours), theirs, rtol=0, atol=0)


def fixed_recipes(lib, crop):
    tail = [lib.ToTensor(), lib.Normalize(MEAN, STD)]
    return [
        lib.Compose(
            [lib.CenterCrop(crop), lib.Resize((224, 224)), lib.RandomHorizontalFlip(1), *tail]
        ),
        lib.Compose([lib.Resize(256), lib.CenterCrop(224), *tail]),
    ]


def assert_recipes_match_pillow(data, rng):
    image = pillow_rgb(data)
    crop = [int(rng.integers(edge // 4, edge + 1)) for edge in (image.height, image.width)]
    for ours, theirs in zip(fixed_recipes(T, crop), fixed_recipes(V, crop), strict=True):
        assert_same(run(ours, data), theirs(image))


@pytest.mark.parametrize("subsampling", ["4:4:4", "4:2:2", "4:2:0"])
@pytest.mark.parametrize("size", [(375, 500), (901, 333), (90, 71)])
def test_the_usual_recipes_give_pillows_pixels(size, subsampling):
    data = encode(picture(*size), subsampling=subsampling)
    assert_recipes_match_pillow(data, np.random.default_rng(0))


def test_the_usual_recipes_give_pillows_pixels_on_imagenet(shared_data):
    files = sorted((shared_data / "imagenet").glob("*/*"))
    assert files
    rng = np.random.default_rng(0)
    for path in files:
        assert_recipes_match_pillow(path.read_bytes(), rng)


@pytest.mark.parametrize("mode", list(V.InterpolationMode))
@given(source=SIZES, target=SIZES, crop=SIZES)
def test_a_picture_is_resized_and_cropped_as_pillow_does(mode, source, target, crop):
    image = picture(*source)
    ours, theirs = (
        lib.Compose([lib.RandomHorizontalFlip(1), lib.Resize(target, mode), lib.CenterCrop(crop)])
        for lib in (T, V)
    )
    np.testing.assert_array_equal(run(ours, encode(image, "PNG"), pil=True), theirs(image))


def test_every_level_becomes_torchvisions_float():
    image = Image.fromarray(np.arange(256, dtype=np.uint8).reshape(16, 16)).convert("RGB")
    assert_same(run(T.ToTensor(), encode(image, "PNG")), V.ToTensor()(image))


@pytest.mark.parametrize("antialias", [True, False])
@pytest.mark.parametrize("mode", ["nearest", "nearest-exact", "bilinear", "bicubic"])
@given(source=SIZES, target=st.tuples(EDGES, st.integers(2, 70)), channels=st.integers(1, 5))
def test_a_tensor_is_resized_as_torchvision_does(mode, antialias, source, target, channels):
    mode = V.InterpolationMode(mode)
    floats = torch.rand(2, channels, *source, generator=torch.Generator().manual_seed(0))
    ours = T.Resize(target, mode, antialias=antialias)
    theirs = V.Resize(target, mode, antialias=antialias)
    torch.testing.assert_close(as_torch(ours(floats)), theirs(floats), rtol=0, atol=5e-5)
    # Between 64 and 192 no overshoot is clipped, so the order of the passes costs only rounding.
    levels = (64 + floats * 128).to(torch.uint8)
    torch.testing.assert_close(as_torch(ours(levels)), theirs(levels), rtol=0, atol=1)


@given(source=SIZES, size=EDGES, room=st.none() | st.integers(1, 40))
def test_resize_rounds_its_edges_as_torchvision_does(source, size, room):
    image = torch.zeros(1, *source)
    max_size = room and size + room
    try:
        expected = V.Resize(size, max_size=max_size)(image).shape
    except RuntimeError:
        with pytest.raises(hr.DataError, match="would become"):
            T.Resize(size, max_size=max_size)(image)
    else:
        assert T.Resize(size, max_size=max_size)(image).shape == expected


@given(source=SIZES, crop=SIZES, dtype=st.sampled_from([torch.uint8, torch.float32, torch.int64]))
def test_crop_pad_and_flip_keep_any_dtype_and_leading_dimensions(source, crop, dtype):
    image = torch.arange(6 * source[0] * source[1]).reshape(2, *source, 3).to(dtype).movedim(3, 1)
    ours, theirs = (
        lib.Compose([lib.CenterCrop(crop), lib.RandomHorizontalFlip(1)]) for lib in (T, V)
    )
    assert_same(ours(hr.as_tensor(image)), theirs(image))


@pytest.mark.parametrize(("mean", "std"), [(MEAN, STD), (0.5, 0.25), (np.array(MEAN), [2])])
def test_tensors_are_scaled_and_normalised_as_torchvision_does(mean, std):
    levels = torch.randint(256, (2, 3, 9, 11), dtype=torch.uint8)
    ours = T.Compose([T.ToTensor(), T.Normalize(mean, std)])
    assert_same(ours(hr.as_tensor(levels)), V.Normalize(mean, std)(levels / 255))


def test_normalize_changes_its_input_only_when_asked():
    ones = torch.ones(3, 2, 2)
    T.Normalize(0.5, 0.25)(hr.as_tensor(ones))
    assert (ones == 1).all()
    T.Normalize(0.5, 0.25, inplace=True)(hr.as_tensor(ones))
    assert (ones == 2).all()


def largest_gap(ours, theirs):
    """Between two empirical distributions: the Kolmogorov-Smirnov statistic."""
    points = np.concatenate([ours, theirs])
    below = [np.searchsorted(np.sort(x), points, "right") / len(x) for x in (ours, theirs)]
    return np.abs(below[0] - below[1]).max()


@pytest.mark.parametrize("size", [(60, 80), (12, 100)])
def test_random_crops_are_distributed_as_torchvisions(size):
    random.seed(0)
    torch.manual_seed(0)
    coordinates = torch.from_numpy(np.indices(size, np.uint8))
    crop = T.RandomResizedCrop(100, interpolation=T.InterpolationMode.NEAREST)
    results = [np.asarray(crop(coordinates)) for _ in range(3000)]
    ours = np.array([[*r[:, 0, 0], *(r[:, -1, -1] - r[:, 0, 0] + 1)] for r in results])
    get_params = V.RandomResizedCrop.get_params
    theirs = np.array([get_params(coordinates, crop.scale, crop.ratio) for _ in range(3000)])
    for column in range(4):
        assert largest_gap(ours[:, column], theirs[:, column]) < 0.05


def test_a_direct_call_draws_from_the_random_module():
    flip, image = T.RandomHorizontalFlip(0.25), np.array([[0, 1]], np.uint8)

    def flips(seed):
        random.seed(seed)
        return [flip(image)[0, 0, 0].item() for _ in range(2000)]

    assert flips(1) == flips(1) != flips(2)
    assert 430 < sum(flips(1)) < 570


@pytest.mark.parametrize("mode", ["RGB", "L", "RGBA", "P", "F"])
def test_a_direct_call_makes_a_tensor_of_a_pil_image(mode):
    image = picture(30, 40, mode)
    result = T.Resize(16)(image)
    assert isinstance(result, hr.Tensor)
    assert_same(result, V.PILToTensor()(V.Resize(16)(image)))


def test_an_array_is_channels_last_unless_it_cannot_be():
    pixels = np.asarray(picture(30, 40))
    for array in (pixels, pixels.transpose(2, 0, 1), pixels[::-1].copy()[::-1]):
        np.testing.assert_array_equal(hwc(T.CenterCrop(10)(array)), pixels[10:20, 15:25])


def test_callables_get_what_torchvision_would_give_them():
    data = encode(picture(50, 60))

    def recipe(lib, seen):
        def look(image):
            seen.append(image.mode if isinstance(image, Image.Image) else type(image))
            return image

        steps = [
            look,
            lib.Resize(32),
            look,
            V.Grayscale(),
            lib.CenterCrop(20),
            look,
            lib.ToTensor(),
        ]
        steps += [look, torch.Tensor.double, lib.Resize(9), lib.Normalize(0.5, 0.25), look]
        return lib.Compose(steps)

    expected_types = []
    expected = recipe(V, expected_types)(pillow_rgb(data))
    for lib, pil in [(T, True), (TT, True), (TT, False), (V, True)]:
        seen = []
        assert_same(run(recipe(lib, seen), data, pil=pil), expected)
        assert seen == expected_types


@pytest.mark.parametrize("convert", [np.array, v2.PILToTensor(), v2.ToImage(), Image.Image.copy])
def test_native_steps_take_what_python_steps_return(convert):
    data = encode(picture(50, 60))
    ours = TT.Compose([convert, TT.CenterCrop(20), TT.ToTensor(), TT.Normalize(MEAN, STD)])
    theirs = V.Compose([V.CenterCrop(20), V.ToTensor(), V.Normalize(MEAN, STD)])
    assert_same(run(ours, data, pil=True), theirs(pillow_rgb(data)))


def test_a_draw_is_the_same_on_an_image_without_a_native_form():
    data = encode(picture(50, 60, "L"))
    steps = [TT.RandomResizedCrop(16), TT.RandomHorizontalFlip()]
    for seed in range(5):
        rgb = run(TT.Compose(steps), data, seed=seed, pil=True)
        grey = run(TT.Compose([V.Grayscale(), *steps]), data, seed=seed, pil=True)
        assert grey == rgb.getchannel(0)


def test_a_chain_that_makes_no_tensor_gives_a_pil_image():
    data = encode(picture(50, 60))
    assert run(None, data, pil=True).tobytes() == pillow_rgb(data).tobytes()
    assert run(TT.Resize(20), data, pil=True) == V.Resize(20)(pillow_rgb(data))


def test_in_a_plain_pipe_callables_get_tensors():
    for transform in (lambda x: x, T.Compose([T.Resize(8), lambda x: x])):
        result = run(transform, encode(picture(8, 8)))
        assert (type(result), result.dtype, result.shape) == (hr.Tensor, hr.uint8, (3, 8, 8))


def test_a_subclass_is_native_unless_it_changes_the_call():
    class Small(TT.Resize):
        def __init__(self):
            super().__init__(4)

    class Loud(TT.Resize):
        def __call__(self, img):
            return "called", super().__call__(img).size

    class Corner(TT.RandomResizedCrop):
        @staticmethod
        def get_params(img, scale, ratio):
            return 0, 0, 4, 4

    data = encode(picture(8, 8))
    assert repr(native_transform(Small())) == "Resize(4)"
    assert run(Loud(4), data, pil=True) == ("called", (4, 4))
    assert run(Corner(4), data, pil=True) == pillow_rgb(data).crop((0, 0, 4, 4))


def test_a_changed_attribute_counts_and_survives_pickling():
    recipe = T.Compose([T.RandomResizedCrop(8), T.ToTensor(), T.Normalize(MEAN, STD)])
    recipe.transforms[0].size = (5, 6)
    data = encode(picture(20, 20))
    assert run(recipe, data).shape == (3, 5, 6)
    assert_same(run(pickle.loads(pickle.dumps(recipe)), data), as_torch(run(recipe, data)))


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: T.Resize(0), ValueError, "size must be positive"),
        (lambda: T.Resize((1, 2, 3)), ValueError, "size must be"),
        (lambda: T.Resize("big"), TypeError, "size must be"),
        (lambda: T.Resize(8, max_size=8), ValueError, "max_size must be greater"),
        (lambda: T.Resize((8, 8), max_size=9), ValueError, "max_size needs"),
        (lambda: T.Resize(8, interpolation=99), TypeError, "interpolation"),
        (lambda: T.CenterCrop(10**6), ValueError, "178,956,970"),
        (lambda: T.RandomResizedCrop(8, scale=(1, 0.5)), ValueError, "scale must be"),
        (lambda: T.RandomResizedCrop(8, ratio=(0, 1)), ValueError, "ratio must be"),
        (lambda: T.RandomHorizontalFlip(50), ValueError, "p must be"),
        (lambda: T.Normalize(MEAN, [1, 0, 1]), ValueError, "zero"),
        (lambda: T.Normalize(MEAN, [1, 1]), ValueError, "3 and 2"),
        (lambda: T.Normalize(MEAN, STD)(torch.ones(2, 4, 4)), ValueError, "3 channels"),
        (lambda: T.Normalize(MEAN, STD)(picture(4, 4)), TypeError, "ToTensor"),
        (lambda: T.Resize(8)(np.ones((4, 4))), TypeError, "float64"),
        (lambda: T.Resize(8)("cat.jpg"), TypeError, "needs an image"),
        (lambda: T.Resize(8)(Image.new("RGB", (0, 4))), ValueError, "empty"),
        (lambda: T.Compose([3])(picture(4, 4)), TypeError, "callable"),
        (lambda: T.Compose([T.ToTensor])(picture(4, 4)), TypeError, r"ToTensor\(\)"),
        (lambda: run(T.ToTensor(), 3), TypeError, "bytes"),
    ],
)
def test_what_cannot_work_is_refused_clearly(make, error, message):
    with pytest.raises(error, match=message):
        make()


def test_the_plain_transforms_import_no_other_library():
    code = """
import sys, headrace as hr, headrace.transforms as T
image = hr.as_tensor(bytearray(range(48))).reshape(3, 4, 4)
print(tuple(T.Compose([T.RandomResizedCrop(2), T.ToTensor(), T.Normalize(0, 1)])(image).shape))
print(sorted({"torch", "numpy", "PIL"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "(3, 2, 2)\n[]\n"
