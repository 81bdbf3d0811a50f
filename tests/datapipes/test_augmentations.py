"""The training recipes: on torchvision's seed, by distribution, and in a loader."""

import collections
import enum
import pickle
import random

import numpy as np
import pytest
import torch
import torchvision.transforms as V
from PIL import Image
from torchvision.transforms import v2 as V2

import headrace as hr
import headrace.torch as ht
import headrace.torch.transforms as T
from headrace import _C, _edits, _images
from headrace.torch.transforms import v2 as T2
from headrace.transforms._lowering import native_transform
from support.images import encode, picture, pillow_rgb, run

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
BILINEAR = V.InterpolationMode.BILINEAR
SPELLINGS = pytest.mark.parametrize(("ours", "theirs"), [(T, V), (T2, V2)], ids=["v1", "v2"])

STEPS = [
    lambda t: t.RandomCrop(20),
    lambda t: t.RandomCrop((31, 20)),
    lambda t: t.RandomCrop((50, 60), (1, 2, 3, 4), True, (9, 8, 7)),
    lambda t: t.RandomCrop(40, 3, True, padding_mode="edge"),
    lambda t: t.Pad((2, 5), 77),
    lambda t: t.Pad(4, padding_mode="reflect"),
    lambda t: t.RandomVerticalFlip(),
    lambda t: t.RandomRotation(40, expand=True, fill=(1, 2, 3)),
    lambda t: t.RandomRotation((10, 200), BILINEAR, center=(3, 9)),
    lambda t: t.RandomAffine(30, (0.2, 0.3), (0.7, 1.2), (-9, 9, 0, 20), fill=50),
    lambda t: t.RandomAffine(0, shear=10, center=(0, 5)),
    lambda t: t.ColorJitter(0.4, 0.4, 0.4, 0.1),
    lambda t: t.ColorJitter(contrast=(0.1, 3)),
    lambda t: t.Grayscale(),
    lambda t: t.Grayscale(3),
    lambda t: t.RandomGrayscale(0.5),
    lambda t: t.RandomSolarize(100),
    lambda t: t.RandomPosterize(3),
    lambda t: t.RandomInvert(),
    lambda t: t.RandomEqualize(),
    lambda t: t.RandomAutocontrast(),
    lambda t: t.RandomAdjustSharpness(2),
    lambda t: t.RandomApply([t.RandomCrop(9), t.RandomInvert()], 0.6),
    lambda t: t.RandomChoice([t.Pad(1), t.RandomCrop(9), t.Grayscale()], [1, 2, 3]),
    lambda t: t.RandomChoice([t.Pad(1), t.RandomCrop(9)]),
    lambda t: t.RandomOrder([t.Pad(3), t.RandomCrop(20), t.RandomInvert(1)]),
    lambda t: t.Compose([t.PILToTensor(), t.ConvertImageDtype(torch.float32), t.ToPILImage()]),
    lambda t: t.Compose([t.PILToTensor(), t.RandomErasing(0.8, value=(1, 2, 3))]),
    lambda t: t.Compose(
        [t.PILToTensor(), t.ConvertImageDtype(torch.float32), t.RandomErasing(1, value="random")]
    ),
    lambda t: t.Compose([t.Pad(1), t.Lambda(Image.Image.copy), t.RandomCrop(9)]),
]
POLICIES = [
    lambda t: t.RandAugment(),
    lambda t: t.RandAugment(3, 17, 20, BILINEAR, 128),
    lambda t: t.TrivialAugmentWide(),
    *[lambda t, policy=policy: t.AutoAugment(policy) for policy in V.AutoAugmentPolicy],
]


def on_seed(seed, transform, *inputs):
    """The result, and what the generators give next."""
    torch.manual_seed(seed)
    random.seed(seed)
    return transform(*inputs), (torch.rand(1).item(), random.random())


def assert_same(ours, theirs, levels=0, note=None):
    assert type(ours) is type(theirs), note
    if isinstance(theirs, Image.Image):
        assert ours.mode == theirs.mode, note
        ours, theirs = V.PILToTensor()(ours), V.PILToTensor()(theirs)
    torch.testing.assert_close(ours, theirs, rtol=0, atol=levels, msg=lambda m: f"{note}: {m}")


def assert_same_calls(ours, theirs, image, seeds, levels=0):
    for seed in range(seeds):
        (mine, my_next), (wanted, next) = (on_seed(seed, t, image) for t in (ours, theirs))
        assert my_next == next, (theirs, seed)
        assert_same(mine, wanted, levels, (theirs, seed))


@SPELLINGS
def test_a_step_gives_torchvisions_pixels_from_the_same_seed(ours, theirs):
    for make in STEPS:
        assert_same_calls(pickle.loads(pickle.dumps(make(ours))), make(theirs), picture(31, 42), 8)
    blurs = (t.GaussianBlur((3, 7), (0.5, 3)) for t in (ours, theirs))
    assert_same_calls(*blurs, picture(31, 42), 4, levels=1)


@SPELLINGS
def test_a_policy_gives_torchvisions_pixels_from_the_same_seed(ours, theirs):
    for make in POLICIES:
        assert_same_calls(make(ours), make(theirs), picture(31, 42), 100)


@SPELLINGS
def test_every_magnitude_is_torchvisions(ours, theirs):
    levels = np.arange(256, dtype=np.uint8).reshape(1, -1, 1).repeat(3, 2)
    image = Image.fromarray(np.concatenate([levels, levels[:, :75]], 1).repeat(3, 0))
    seeds = {on_seed(seed, lambda: torch.randint(14, ()).item())[0]: seed for seed in range(99)}
    for magnitude in range(31):
        # These are truncated or compared: a shift, a number of bits, a threshold.
        for seed in (seeds[3], seeds[10], seeds[11]):
            results = (on_seed(seed, t.RandAugment(1, magnitude), image)[0] for t in (ours, theirs))
            assert_same(*results, note=(magnitude, seed))


@pytest.mark.parametrize("mode", ["L", "RGBA"])
def test_other_modes_stay_what_they_are(mode):
    for make in (lambda t: t.RandomRotation(30), lambda t: t.RandomCrop(40, 5), STEPS[6]):
        assert_same_calls(make(T), make(V), picture(31, 42, mode), 3)


def test_a_tensor_with_no_native_form_is_changed_by_its_own_library():
    def recipe(t):
        steps = [t.RandomCrop(20, 2), t.ColorJitter(0.3, 0.3), t.RandomAffine(9), t.GaussianBlur(3)]
        return t.Compose([*steps, t.RandomErasing(1), t.ToDtype(torch.float32)])

    image = torch.rand(3, 25, 30, dtype=torch.float64, requires_grad=True)
    assert_same_calls(recipe(T2), recipe(V2), image, 3)
    assert recipe(T2)(image).requires_grad


def drawn(step, seed, shape=(3, 60, 80)):
    """The edits that Philox decides on."""
    probe = _edits.Probe(*shape)
    _C.call_transform(native_transform(step), _C.marked(_images.TENSOR, probe, None), seed)
    return probe.edits


def assert_same_distribution(ours, theirs):
    """By Kolmogorov and Smirnov's statistic, which by chance passes this bound once in 10^5."""
    for mine, wanted in zip(np.array(ours, float).T, np.array(theirs, float).T, strict=True):
        points = np.concatenate([mine, wanted])
        below = [np.searchsorted(np.sort(x), points, "right") / len(x) for x in (mine, wanted)]
        assert np.abs(below[0] - below[1]).max() < 2.5 * (2 / len(mine)) ** 0.5


def numbers_in(edits):
    return [
        number
        for _, keywords in edits
        for key in sorted(keywords)
        for number in np.ravel(keywords[key])
        if key not in ("interpolation", "fill", "center", "value", "padding_mode")
    ]


@pytest.mark.parametrize(
    ("make", "keys"),
    [
        (lambda t: t.RandomCrop(20), "height left top width"),
        (
            lambda t: t.RandomAffine(30, (0.2, 0.3), (0.7, 2), (0, 9, 5, 6)),
            "angle scale shear translate",
        ),
        (lambda t: t.RandomErasing(1), "h j i w"),
    ],
)
def test_philox_draws_are_distributed_as_torchvisions(make, keys):
    torch.manual_seed(0)
    theirs, image = make(V2), [torch.empty(3, 60, 80)]
    wanted = [theirs.make_params(image) for _ in range(2000)]
    wanted = [np.concatenate([np.ravel(params[key]) for key in keys.split()]) for params in wanted]
    ours = make(hr.transforms)
    assert_same_distribution([numbers_in(drawn(ours, seed)) for seed in range(2000)], wanted)


def test_choices_orders_and_probabilities_are_as_stated():
    t, count = hr.transforms, 3000
    three = [t.RandomInvert(1), t.RandomEqualize(1), t.RandomAutocontrast(1)]
    cases = [
        (t.RandomChoice(three, [1, 0, 3]), [0.25, 0.75]),
        (t.RandomOrder(three), [1 / 6] * 6),
        (t.ColorJitter(0.1, 0.1, 0.1, 0.1), [1 / 24] * 24),
        (t.RandomApply([t.RandomInvert(0.5)], 0.6), [0.3, 0.7]),
        (t.RandomGrayscale(), [0.1, 0.9]),
        # Four of the fourteen operations are affine maps.
        (t.TrivialAugmentWide(), [1 / 14] * 10 + [4 / 14]),
    ]
    for step, shares in cases:
        seen = collections.Counter(
            tuple(name for name, _ in drawn(step, seed)) for seed in range(count)
        )
        for times, share in zip(sorted(seen.values()), shares, strict=True):
            assert abs(times - count * share) < 4.5 * (count * share * (1 - share)) ** 0.5, step


@pytest.mark.parametrize("alpha", [0.01, 0.2, 1, 8])
def test_mixing_weights_are_beta_distributed(alpha):
    mix = native_transform(hr.transforms.MixUp(alpha=alpha, num_classes=2))
    batch = (hr.as_tensor(torch.zeros(2, 1, 1, 1)), hr.as_tensor(torch.arange(2)))
    ours = [np.asarray(_C.call_transform(mix, batch, seed)[1])[0, :1] for seed in range(3000)]
    theirs = np.random.default_rng(0).beta(alpha, alpha, (3000, 1))
    assert_same_distribution(np.round(ours, 3), np.float32(theirs).round(3))


def test_erasing_noise_is_normal():
    step = hr.transforms.RandomErasing(1, (0.3, 0.3), (1, 1), "random")
    noise = np.asarray(drawn(step, 0)[0][1]["value"]).reshape(-1, 1)
    assert_same_distribution(noise, np.random.default_rng(0).normal(size=noise.shape))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("folder")
    for i in range(6):
        (root / str(i % 2)).mkdir(exist_ok=True)
        (root / f"{i % 2}/{i}.jpg").write_bytes(encode(picture(50 + i, 70 - i, seed=i)))
    return root


def first_batch(folder, transform, **options):
    loader = ht.DataLoader(ht.datasets.ImageFolder(folder, transform), 6, seed=0, **options)
    return next(iter(loader))[0]


def by_torchvision(folder, transform):
    paths = sorted(folder.glob("*/*"))
    return torch.stack([transform(pillow_rgb(path.read_bytes())) for path in paths])


def simclr(t):
    jitter = t.RandomApply([t.ColorJitter(0.8, 0.8, 0.8, 0.2)], 0.8)
    steps = [t.RandomResizedCrop(24), jitter, t.RandomGrayscale(0.2), t.GaussianBlur(3)]
    steps += [t.RandAugment(), t.RandomCrop(24, (1, 2, 3, 4)), t.PILToTensor()]
    steps += [t.ConvertImageDtype(torch.float32), t.Normalize(MEAN, STD)]
    return t.Compose([*steps, t.RandomErasing(value="random")])


def test_batches_do_not_depend_on_the_workers(folder):
    views = T.MultiCrop([simclr(T), simclr(T2)])
    alone = first_batch(folder, views)
    assert [view.shape for view in alone] == [(6, 3, 24, 24)] * 2
    for worker_type in ("thread", "process"):
        batch = first_batch(folder, views, num_workers=2, worker_type=worker_type)
        torch.testing.assert_close(batch, alone, rtol=0, atol=0)


def test_each_view_has_its_own_draws_and_the_pixels_of_a_lone_crop(folder):
    crop = T.Compose([T.RandomResizedCrop(16), T.ToTensor()])
    small = T.Compose([T.Resize((9, 9)), T.ToTensor()])
    first, second, third = first_batch(folder, T.MultiCrop([crop, crop, small]))
    assert torch.equal(first, first_batch(folder, crop))
    assert not torch.equal(first, second)
    assert torch.equal(third, by_torchvision(folder, V.Compose([V.Resize((9, 9)), V.ToTensor()])))


@SPELLINGS
def test_a_torchvision_compose_is_translated(folder, ours, theirs):
    native = native_transform(simclr(theirs), pil=True)
    assert repr(native) == repr(native_transform(simclr(ours), pil=True))
    assert torch.equal(first_batch(folder, simclr(theirs)), first_batch(folder, simclr(ours)))
    for make in STEPS[:-4] + POLICIES:
        assert repr(native_transform(make(theirs))) == repr(native_transform(make(ours)))


def test_what_is_not_known_of_a_torchvision_compose_stays_python(folder):
    class Dark(V.Grayscale):
        def forward(self, img):
            return img.point(lambda level: level // 2)

    hooked = V.RandomInvert(0)
    hooked.register_forward_hook(lambda module, inputs, output: output.rotate(180))
    steps = [V.Resize((20, 20)), Dark(), hooked, V.RandomHorizontalFlip(50), V.FiveCrop(9)]
    recipe = V.Compose([*steps, V.Lambda(lambda crops: crops[1]), V.ToTensor()])
    assert repr(native_transform(recipe, pil=True)) == (
        "Compose(Compose(Resize((20, 20)), Dark, RandomInvert, RandomHorizontalFlip, FiveCrop, "
        "Lambda, ToTensor()), to_pil)"
    )
    assert torch.equal(first_batch(folder, recipe), by_torchvision(folder, recipe))


@SPELLINGS
def test_a_callable_in_any_container_gets_what_torchvision_gives_it(ours, theirs):
    def recipe(t, seen):
        def look(image):
            seen.append(
                (
                    type(image),
                    getattr(image, "mode", None) if _images.is_pil(image) else image.dtype,
                )
            )
            return image

        steps = [t.RandomInvert(1), t.RandomApply([look], 1), t.Grayscale(), t.RandomChoice([look])]
        steps += [t.PILToTensor(), t.CenterCrop(9), look]
        steps += [t.ToImage(), t.RandomOrder([look])] if t in (T2, V2) else []
        return t.Compose([*steps, t.ConvertImageDtype(torch.float16), look])

    data, seen, wanted = encode(picture(20, 30)), [], []
    run(recipe(ours, seen), data, pil=True)
    recipe(theirs, wanted)(pillow_rgb(data))
    assert seen == wanted


@pytest.mark.parametrize("channels_last", [False, True])
def test_batches_come_in_the_dtype_and_layout_asked_for(folder, channels_last):
    def recipes(t):
        floats = [t.ToImage(), t.ToDtype(torch.float32, scale=True), t.Normalize(MEAN, STD)]
        tails = [[t.PILToTensor()], [t.RandomInvert(1), t.ToImage()], floats]
        tails += [[*floats, t.ToDtype(dtype)] for dtype in (torch.float16, torch.bfloat16)]
        tails += [[t.Grayscale(), t.ToImage(), t.ToDtype(torch.float32)]]
        return [[t.Resize((20, 22)), *tail] for tail in tails]

    layout = torch.channels_last if channels_last else torch.contiguous_format
    for ours, theirs in zip(recipes(T2), recipes(V2), strict=True):
        ours = T2.Compose(ours + [T2.ToChannelsLast()] * channels_last)
        batch = first_batch(folder, ours, num_workers=1, worker_type="process")
        assert batch.is_contiguous(memory_format=layout)
        assert_same(batch, by_torchvision(folder, V2.Compose(theirs)), note=ours)


def test_describe_shows_a_change_of_any_argument():
    for make in STEPS[:22] + POLICIES:
        step = make(hr.transforms)
        before = repr(native_transform(step))
        for name, value in list(vars(step).items()):
            if isinstance(value, enum.Enum):
                members = list(type(value))
                setattr(step, name, members[2] if value is members[0] else members[0])
            elif isinstance(value, bool):
                setattr(step, name, not value)
            elif isinstance(value, (int, float)):
                setattr(
                    step,
                    name,
                    4 - value
                    if name == "num_output_channels"
                    else value + (0.25 if name == "p" else 1),
                )
            else:
                continue
            assert repr(native_transform(step)) != before, (step, name)
            setattr(step, name, value)


@SPELLINGS
def test_what_torchvision_refuses_is_refused(ours, theirs):
    for call in [
        lambda t: t.Pad((1, 2, 3)),
        lambda t: t.Pad(1, padding_mode="wrap"),
        lambda t: t.Pad(1, fill="red"),
        lambda t: t.RandomCrop(50)(picture(20, 60)),
        lambda t: t.RandomRotation(-5),
        lambda t: t.RandomRotation(5, center=(1, 2, 3)),
        lambda t: t.RandomAffine(5, translate=(2, 0)),
        lambda t: t.RandomAffine(5, scale=(0, 1)),
        lambda t: t.RandomAffine(5, shear=(1, 2, 3)),
        lambda t: t.ColorJitter(-1),
        lambda t: t.ColorJitter(hue=0.6),
        lambda t: t.ColorJitter((1, 2, 3)),
        lambda t: t.GaussianBlur(4),
        lambda t: t.GaussianBlur(3, 0),
        lambda t: t.Grayscale(2)(picture(4, 4)),
        lambda t: t.RandomErasing(value="noise"),
        lambda t: t.RandomErasing(scale=(0, 2)),
        lambda t: t.RandomErasing(1, value=(1, 2))(torch.ones(3, 9, 9)),
        lambda t: t.AutoAugment("mine"),
        lambda t: t.RandomChoice(3),
    ]:
        with pytest.raises((TypeError, ValueError)) as wanted:
            call(theirs)
        with pytest.raises(wanted.type):
            call(ours)


def test_a_hook_that_would_be_ignored_is_refused():
    with pytest.raises(TypeError, match="overrides make_params"):
        type("Mine", (T2.RandomCrop,), {"make_params": lambda self, inputs: {}})


def test_random_crop_tells_its_parameters():
    calls = (on_seed(0, t.RandomCrop.get_params, picture(30, 40), (9, 12)) for t in (T, T2, V))
    assert len(set(calls)) == 1


def test_arrays_and_flat_tensors_come_back_as_from_torchvision():
    array = np.array(picture(6, 7))
    assert_same(T2.ToImage()(array), V2.ToImage()(array))
    assert T2.ToImage()(array).is_contiguous()
    assert_same(T.ToPILImage()(array), V.ToPILImage()(array))
    assert_same_calls(T.RandomCrop(5, 2), V.RandomCrop(5, 2), torch.arange(42).reshape(6, 7), 2)
    assert_same(T.Pad(1)(img=picture(6, 7)), V.Pad(1)(img=picture(6, 7)))
    assert hr.transforms.RandomApply([hr.transforms.Pad(1)], 0)(array).shape == (3, 6, 7)
    image = V2.ToImage()(torch.ones(3, 2, 2))
    assert T2.Normalize([0.5], [0.25], inplace=True)(image) is image
    assert (image == 2).all()


def test_views_made_in_python_are_torchvisions():
    def two_views(t):
        view = t.Compose([t.RandomResizedCrop(9), t.ColorJitter(0.5, 0.5), t.ToTensor()])
        return lambda image: torch.stack([view(image), view(image)])

    data = encode(picture(30, 40))
    ours, theirs = (on_seed(0, lambda t=t: run(two_views(t), data, pil=True)) for t in (T, V))
    assert_same(ours[0], theirs[0])
