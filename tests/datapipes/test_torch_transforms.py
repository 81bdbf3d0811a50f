"""Called directly, headrace.torch.transforms cannot be told from torchvision's."""

import pickle

import numpy as np
import pytest
import torch
import torchvision.transforms as V
from PIL import Image

import headrace.torch.transforms as T
from support.images import picture

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
MODES = ["RGB", "L", "RGBA", "LA", "P", "1", "I", "F", "I;16", "CMYK", "YCbCr", "HSV"]

GEOMETRY = [
    lambda lib: lib.RandomResizedCrop(17),
    lambda lib: lib.RandomResizedCrop([9, 30], (0.5, 2), (0.1, 0.2), lib.InterpolationMode.BICUBIC),
    lambda lib: lib.RandomHorizontalFlip(),
    lambda lib: lib.Resize(20),
    lambda lib: lib.Resize([20], max_size=22, interpolation=Image.Resampling.BICUBIC),
    lambda lib: lib.Resize((50, 11), V.InterpolationMode.NEAREST),
    lambda lib: lib.Resize((50, 11), V.InterpolationMode.NEAREST_EXACT),
    lambda lib: lib.CenterCrop(12),
    lambda lib: lib.CenterCrop((40, 10)),
]


def training(lib):
    steps = [lib.RandomResizedCrop(16), lib.RandomHorizontalFlip(), lib.ToTensor()]
    return lib.Compose([*steps, lib.Normalize(MEAN, STD)])


def assert_same_call(make, image):
    """The same type and result from the same seed, and the same draws used up."""
    for seed in range(4):
        results = []
        for lib in (T, V):
            torch.manual_seed(seed)
            results.append((make(lib)(image), torch.rand(1)))
        (ours, our_next), (theirs, their_next) = results
        assert type(ours) is type(theirs)
        assert our_next == their_next
        if isinstance(theirs, Image.Image):
            assert (ours.mode, ours.size) == (theirs.mode, theirs.size)
            assert ours.tobytes() == theirs.tobytes()
        else:
            torch.testing.assert_close(ours, theirs, rtol=0, atol=0)


@pytest.mark.parametrize("make", GEOMETRY)
@pytest.mark.parametrize("mode", MODES)
def test_a_pil_image_stays_one_with_its_mode(make, mode):
    assert_same_call(make, picture(31, 42, mode))


@pytest.mark.parametrize("make", [*GEOMETRY, lambda lib: lib.Resize(9, antialias=False)])
@pytest.mark.parametrize("dtype", [torch.uint8, torch.int64, torch.float16, torch.float64])
@pytest.mark.parametrize("shape", [(3, 31, 42), (2, 5, 31, 42)])
def test_a_tensor_stays_one_with_its_dtype(make, dtype, shape):
    assert_same_call(make, torch.randint(256, shape).to(dtype))


@pytest.mark.parametrize("mode", MODES)
def test_to_tensor_takes_every_pil_mode(mode):
    assert_same_call(lambda lib: lib.ToTensor(), picture(7, 9, mode))


@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.float32, np.float64, bool])
@pytest.mark.parametrize("shape", [(7, 9), (7, 9, 3), (3, 9, 7)])
def test_to_tensor_takes_arrays_as_channels_last(dtype, shape):
    array = np.random.default_rng(0).integers(0, 256, shape).astype(dtype)
    assert_same_call(lambda lib: lib.ToTensor(), array)


@pytest.mark.parametrize(
    "make",
    [
        training,
        lambda lib: lib.Compose(
            [lib.Resize(20), lib.CenterCrop(30), lib.ToTensor(), lib.Resize(7)]
        ),
        lambda lib: lib.Compose([V.ColorJitter(0.5), training(lib), V.RandomErasing(1)]),
        lambda lib: lib.Compose([lib.RandomResizedCrop(20), V.ColorJitter(0.5), lib.ToTensor()]),
        lambda lib: lib.Compose(
            [lib.Resize(20, lib.InterpolationMode.LANCZOS), lib.RandomHorizontalFlip()]
        ),
    ],
)
def test_a_compose_gives_torchvisions_result_from_the_same_seed(make):
    assert_same_call(make, picture(60, 45))


def test_a_compose_follows_the_default_dtype():
    torch.set_default_dtype(torch.float64)
    try:
        assert_same_call(training, picture(60, 45))
    finally:
        torch.set_default_dtype(torch.float32)


def test_gradients_flow_through():
    gradients = []
    for lib in (T, V):
        image = torch.ones(3, 9, 9, requires_grad=True)
        lib.Compose([lib.CenterCrop(7), lib.Resize(4), lib.Normalize(MEAN, STD)])(
            image
        ).sum().backward()
        gradients.append(image.grad)
    torch.testing.assert_close(*gradients)


def test_normalize_works_in_place_only_when_asked():
    image = torch.ones(3, 2, 2)
    assert T.Normalize(0.5, 0.25)(image) is not image
    assert T.Normalize(0.5, 0.25, inplace=True)(image) is image
    assert (image == 2).all()


@pytest.mark.parametrize(
    "call",
    [
        lambda lib: lib.ToTensor()(torch.ones(3, 4, 4)),
        lambda lib: lib.ToTensor()(np.ones(4)),
        lambda lib: lib.Resize(2)(np.ones((4, 4, 3))),
        lambda lib: lib.Normalize(MEAN, STD)(picture(4, 4)),
        lambda lib: lib.Normalize(MEAN, STD)(torch.ones(3, 4, 4, dtype=torch.uint8)),
        lambda lib: lib.Normalize(0, 1)(torch.ones(4, 4)),
    ],
)
def test_what_torchvision_refuses_is_refused_with_the_same_type(call):
    with pytest.raises((TypeError, ValueError)) as theirs:
        call(V)
    with pytest.raises(theirs.type):
        call(T)


@pytest.mark.parametrize("make", [*GEOMETRY, training, lambda lib: lib.Normalize(MEAN, STD)])
def test_repr_and_attributes_are_torchvisions_after_pickling(make):
    ours, theirs = pickle.loads(pickle.dumps(make(T))), make(V)
    assert repr(ours) == repr(theirs)
    for name, value in vars(theirs).items():
        if not name.startswith("_") and name != "training":
            assert str(getattr(ours, name)) == str(value)


def test_they_work_in_pytorchs_own_loader():
    def batches(lib):
        dataset = [picture(30, 40, seed=seed) for seed in range(4)]
        recipe = training(lib)
        torch.manual_seed(0)
        loader = torch.utils.data.DataLoader(
            dataset, 2, num_workers=1, collate_fn=lambda images: [recipe(x) for x in images]
        )
        return list(loader)

    torch.testing.assert_close(batches(T), batches(V), rtol=0, atol=0)


@pytest.mark.parametrize(
    "make",
    [
        lambda lib: lib.CenterCrop(np.array([5, 8])),
        lambda lib: lib.RandomResizedCrop(np.array([5, 8])),
    ],
)
def test_a_size_may_be_an_array(make):
    image = Image.effect_mandelbrot((30, 20), (-2, -1, 1, 1), 50)
    results = []
    for lib in (T, V):
        torch.manual_seed(0)
        results.append(np.asarray(make(lib)(image)))
    np.testing.assert_array_equal(*results)
