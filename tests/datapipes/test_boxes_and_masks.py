"""Masks, boxes and labels follow their image as they do in torchvision's v2."""

import collections
import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch
import torchvision
from torch.utils._pytree import tree_flatten
from torchvision import tv_tensors
from torchvision.transforms import v2 as V

import headrace as hr
import headrace.torch as ht
from headrace.torch.transforms import v2 as T
from headrace.transforms import v2 as plain
from support.images import encode, picture

HEIGHT, WIDTH = 40, 56
Pair = collections.namedtuple("Pair", "image target")

STEPS = [
    lambda t: t.RandomHorizontalFlip(),
    lambda t: t.RandomVerticalFlip(),
    lambda t: t.Resize(25),
    lambda t: t.Resize(None, max_size=33, interpolation=V.InterpolationMode.NEAREST_EXACT),
    lambda t: t.CenterCrop((20, 60)),
    lambda t: t.RandomResizedCrop(30),
    lambda t: t.Pad((3, -2, 0, 5), {tv_tensors.Mask: 9, "others": 100}),
    lambda t: t.RandomCrop(48, 2, pad_if_needed=True),
    lambda t: t.RandomRotation(60),
    lambda t: t.RandomAffine(20, (0.1, 0.2), (0.8, 1.3), (-5, 5, -9, 9), center=(10, 30)),
    lambda t: t.ScaleJitter((60, 30), (0.5, 2)),
    lambda t: t.ColorJitter(0.3, 0.3),
    lambda t: t.Compose([t.RandomIoUCrop(), t.SanitizeBoundingBoxes(3, 12)]),
    lambda t: t.Compose(
        [t.RandomCrop(20), t.SanitizeBoundingBoxes(labels_getter=lambda s: (s[1]["area"],))]
    ),
    lambda t: t.Compose([t.ToImage(), t.ToDtype(torch.float32, scale=True), t.ToPureTensor()]),
    lambda t: t.Compose(
        [t.ToImage(), t.ToDtype({tv_tensors.Mask: torch.int16, "others": None}), t.Identity()]
    ),
    lambda t: t.Lambda(lambda mask: mask + 1, tv_tensors.Mask),
]


def target(count, format="XYXY", dtype=torch.float32):
    generator = torch.Generator().manual_seed(count)
    corner = torch.rand(count, 2, generator=generator) * 25
    corners = torch.cat([corner, corner + 2 + torch.rand(count, 2, generator=generator) * 12], 1)
    boxes = torchvision.ops.box_convert(corners, "xyxy", format.lower()).to(dtype)
    masks = torch.randint(2, (count, HEIGHT, WIDTH), generator=generator, dtype=torch.uint8)
    return {
        "boxes": tv_tensors.BoundingBoxes(boxes, format=format, canvas_size=(HEIGHT, WIDTH)),
        "masks": tv_tensors.Mask(masks),
        "classes": tv_tensors.Mask(torch.randint(300, (HEIGHT, WIDTH), generator=generator)),
        "labels": torch.arange(count),
        "area": torch.rand(count, generator=generator),
        "name": "a",
    }


def assert_same_sample(ours, theirs, note=None):
    (mine, my_form), (wanted, form) = tree_flatten(ours), tree_flatten(theirs)
    assert my_form == form, note
    for one, other in zip(mine, wanted, strict=True):
        assert isinstance(one, type(other)) and isinstance(other, type(one)), note
        if isinstance(other, tv_tensors.BoundingBoxes):
            assert (one.format, one.canvas_size) == (other.format, tuple(other.canvas_size)), note
        if isinstance(other, torch.Tensor):
            close = 1e-4 if other.is_floating_point() else 0
            torch.testing.assert_close(one, other, rtol=0, atol=close, msg=lambda m: f"{note}: {m}")
        else:
            assert one == other, note


def assert_same_calls(make, *inputs, seeds=4):
    for seed in range(seeds):
        results = []
        for t in (T, V):
            torch.manual_seed(seed)
            results.append((make(t)(*inputs), torch.rand(1)))
        assert_same_sample(*results, (make(V), seed))


@pytest.mark.parametrize("format", ["XYXY", "XYWH", "CXCYWH"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.int64])
def test_they_move_as_in_torchvision(format, dtype):
    for make in STEPS:
        assert_same_calls(make, picture(HEIGHT, WIDTH), target(5, format, dtype))


def test_there_may_be_no_boxes_and_no_masks():
    for make in STEPS:
        assert_same_calls(make, picture(HEIGHT, WIDTH), target(0), seeds=2)


def test_a_rotation_that_expands_moves_the_canvas():
    image = V.ToImage()(picture(HEIGHT, WIDTH))
    ours, theirs = (t.RandomRotation((70, 70), expand=True)(image, target(4)) for t in (T, V))
    # torchvision's canvas can be a pixel smaller than its image.
    theirs[1]["boxes"].canvas_size = tuple(theirs[0].shape[1:])
    assert_same_sample(ours, theirs)
    image, empty = T.RandomRotation((30, 30), expand=True)(image, target(0))
    assert empty["boxes"].canvas_size == image.shape[1:] != (HEIGHT, WIDTH)


def test_a_crop_that_can_hold_no_box_is_given_up():
    image, _ = T.RandomIoUCrop(sampler_options=[0.5], trials=2)(torch.ones(3, 40, 56), target(0))
    assert image.shape == (3, 40, 56)


def test_containers_keep_their_types():
    def recipe(t):
        getter = lambda sample: sample[1][0].target["labels"]  # noqa: E731
        return t.Compose([t.RandomCrop(20), lambda s: s, t.SanitizeBoundingBoxes(1, 1, getter)])

    pair = Pair(picture(HEIGHT, WIDTH), collections.OrderedDict(target(5)))
    assert_same_calls(recipe, {1: [pair], 2: None})


def test_a_callable_gets_the_arguments_one_by_one():
    def swap(image, target):
        return image.rotate(180), {"boxes": target["boxes"]}

    def recipe(t):
        return t.Compose([t.Resize(20), t.RandomApply([swap], 1), t.RandomHorizontalFlip()])

    assert_same_calls(recipe, picture(HEIGHT, WIDTH), target(3))


def test_keypoints_rotated_boxes_and_videos_are_moved_by_torchvision():
    size = {"canvas_size": (HEIGHT, WIDTH)}
    sample = (
        tv_tensors.Video(torch.rand(2, 3, HEIGHT, WIDTH)),
        tv_tensors.KeyPoints([[9.0, 20.0]], **size),
        tv_tensors.BoundingBoxes([[20.0, 20, 8, 4, 30]], format="CXCYWHR", **size),
    )
    for make in STEPS[:3] + STEPS[7:9]:
        assert_same_calls(make, sample, seeds=2)


def test_a_video_takes_the_value_that_its_class_is_given():
    video = tv_tensors.Video(torch.ones(2, 3, 4, 4, dtype=torch.uint8))
    assert T.ToDtype({tv_tensors.Video: torch.float32})(video).dtype == torch.float32
    with pytest.raises(ValueError, match="Video counts as Image"):
        T.Pad(1, fill={tv_tensors.Video: 7, "others": 0})
    theirs = V.Pad(1, fill={tv_tensors.Video: 7, "others": 0})
    assert T.Compose([theirs])(video)[0, 0, 0, 0] == 7
    assert hr.transforms._lowering.native_step(theirs) is None


def test_a_tv_tensor_of_the_users_passes_through_unless_it_has_kernels():
    class Pose(tv_tensors.TVTensor):
        pass

    pose = torch.zeros(3, 2).as_subclass(Pose)
    assert T.Resize(8)(picture(HEIGHT, WIDTH), pose)[1] is pose
    V.functional.register_kernel("resize", Pose)(lambda pose, *_, **__: pose + 1)
    with pytest.raises(TypeError, match="kernels registered for Pose"):
        T.Resize(8)(picture(HEIGHT, WIDTH), pose)


def test_images_of_other_dtypes_go_through_a_translated_recipe(tmp_path):
    image = picture(HEIGHT, WIDTH)
    (tmp_path / "a").mkdir()
    image.save(tmp_path / "a" / "0.png")
    v1 = torchvision.transforms
    scale = v1.Normalize([0.485], [0.229])

    def check(*steps):
        recipe = v1.Compose(steps)
        ours, _ = next(iter(ht.DataLoader(ht.datasets.ImageFolder(tmp_path, recipe))))
        torch.testing.assert_close(ours[0], recipe(image).data, rtol=0, atol=1e-12)

    check(lambda image: np.array(image) / 255, v1.ToTensor(), scale)
    check(v1.PILToTensor(), v1.ConvertImageDtype(torch.float64), v1.Resize(9))
    check(V.ToImage(), V.ToDtype(torch.float64), V.Normalize([0.485], [0.229]))
    check(V.ToImage(), V.ToDtype(torch.int16, scale=True), V.Resize(9), V.RandomInvert(1))
    torch.set_default_dtype(torch.float64)
    try:
        check(v1.ToTensor(), scale)
    finally:
        torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize("name", ["MixUp", "CutMix"])
def test_batches_are_mixed_as_in_torchvision(name):
    images, labels = torch.rand(5, 3, 9, 12), torch.tensor([0, 3, 1, 1, 2])
    before = images.clone()
    for inputs, options in [
        ((images, labels), {"num_classes": 4, "alpha": 0.4}),
        ((images.double(), torch.rand(5, 4).double()), {}),
        (({"x": tv_tensors.Image(images), "Labels": labels},), {"num_classes": 4}),
        (([images, {"y": labels}],), {"num_classes": 4, "labels_getter": lambda b: b[1]["y"]}),
    ]:
        assert_same_calls(lambda t, options=options: getattr(t, name)(**options), *inputs)
    assert torch.equal(images, before)


def test_a_pipe_mixes_its_batches():
    samples = [{"x": np.full((1, 4, 4), i, np.float32), "cls": i} for i in range(8)]
    mix = plain.RandomChoice([plain.MixUp(num_classes=8), plain.CutMix(num_classes=8)])
    pipe = hr.datapipes.iter.Mapper(samples, dict).batch(2).collate().map(mix, key=("x", "cls"))
    batches = list(hr.DataLoader(pipe, batch_size=None, num_workers=2, output="numpy"))
    assert len(batches) == 4
    for batch in batches:
        np.testing.assert_allclose(batch["x"].mean((1, 2, 3)), batch["cls"] @ np.arange(8), 1e-5)
    assert any(batch["cls"].max() < 1 for batch in batches)


@pytest.fixture(scope="module")
def coco(tmp_path_factory):
    """White rectangles on black, with their boxes and outlines. The last image has none."""
    root = tmp_path_factory.mktemp("coco")
    images, annotations = [], []
    for i in range(4):
        image = picture(HEIGHT, WIDTH).point(lambda level: 0)
        for x, y, w, h in [(4 + i, 5, 16, 12), (30, 20 + i, 20, 14)] * (i < 3):
            image.paste((255, 255, 255), (x, y, x + w, y + h))
            outline = [[x, y, x + w, y, x + w, y + h, x, y + h]]
            annotation = {"bbox": [x, y, w, float(h)], "segmentation": outline, "category_id": x}
            annotations.append({"id": len(annotations), "image_id": 10 + i, **annotation})
        image.save(root / f"{i}.png")
        images.append({"id": 10 + i, "file_name": f"{i}.png", "height": HEIGHT, "width": WIDTH})
    content = {"images": images, "annotations": annotations, "categories": []}
    (root / "coco.json").write_text(json.dumps(content))
    return root, root / "coco.json"


def wrapped(library, coco, transforms):
    dataset = library.datasets.CocoDetection(*coco, transforms=transforms)
    keys = ("image_id", "boxes", "labels", "masks")
    return library.datasets.wrap_dataset_for_transforms_v2(dataset, keys)


def test_coco_gives_torchvisions_samples(coco):
    def recipe(t):
        steps = [t.Resize(30), t.CenterCrop(16), t.SanitizeBoundingBoxes(4), t.ToImage()]
        return t.Compose([*steps, t.ToDtype(torch.float32, scale=True)])

    theirs, ours = wrapped(torchvision, coco, recipe(V)), wrapped(ht, coco, recipe(T))
    for dataset in (ours, wrapped(ht, coco, recipe(V)), pickle.loads(pickle.dumps(ours))):
        (loaded,) = ht.DataLoader(dataset, 4, num_workers=1, collate_fn=list)
        for i in range(3):
            assert_same_sample(loaded[i], theirs[i])
            assert_same_sample(ours[i], theirs[i])
        empty = loaded[3][1]
        assert (empty["image_id"], empty["boxes"].shape, len(empty["masks"])) == (13, (0, 4), 0)


def test_random_boxes_stay_on_their_objects_for_any_workers(coco):
    steps = [
        plain.RandomIoUCrop(),
        plain.RandomHorizontalFlip(),
        plain.ScaleJitter((80, 80), (1, 2)),
    ]
    dataset = wrapped(hr, coco, plain.Compose([*steps, plain.SanitizeBoundingBoxes()]))
    epochs = [
        list(hr.DataLoader(dataset.repeat(5), None, num_workers=workers, output="numpy"))
        for workers in (0, 2)
    ]
    assert len({image.shape for image, _ in epochs[0]}) > 10
    for (image, found), (again, _) in zip(*epochs, strict=True):
        np.testing.assert_array_equal(image, again)
        assert len(found["boxes"]) == len(found["labels"]) == len(found["masks"])
        for box, mask in zip(np.asarray(found["boxes"]), np.asarray(found["masks"]), strict=True):
            left, top, right, bottom = box.round().astype(int)
            assert image[:, top:bottom, left:right].mean() > 220
            assert mask[top:bottom, left:right].sum() > 0.6 * mask.sum() > 0


def test_a_pipe_gives_several_fields_one_draw(tmp_path):
    image = picture(HEIGHT, WIDTH)
    with hr.ShardWriter(tmp_path / "shards") as writer:
        for i in range(6):
            fields = {"png": encode(image, "PNG"), "npy": np.asarray(image)[..., 0].copy()}
            writer.write({"__key__": str(i), "json": [[8, 8, 30, 20]], **fields})
    pipe = hr.datasets.open(tmp_path / "shards").decode().map(hr.tv_tensors.Mask, key="npy")
    pipe = pipe.map(lambda rows: hr.tv_tensors.BoundingBoxes(rows, format="xywh"), key="json")
    move = plain.Compose([plain.RandomCrop(32), plain.RandomVerticalFlip()])
    (batch,) = hr.DataLoader(pipe.map(move, key=("png", "npy", "json")), 6, output="numpy")
    np.testing.assert_array_equal(batch["png"][:, 0], batch["npy"])
    assert len({boxes.tobytes() for boxes in batch["json"]}) > 3


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: T.RandomCrop(9)(picture(30, 30), target(1)), ValueError, "one size"),
        (lambda: T.RandomIoUCrop()(picture(30, 30)), TypeError, "bounding boxes"),
        (lambda: T.RandAugment()(picture(HEIGHT, WIDTH), target(1)), TypeError, "one image"),
        (lambda: T.Pad(1, padding_mode="edge")(target(1)), ValueError, "constant"),
        (lambda: T.SanitizeBoundingBoxes()(target(2) | {"labels": torch.ones(3)}), ValueError, "2"),
        (lambda: T.SanitizeBoundingBoxes()({"boxes": target(2)["boxes"]}), ValueError, "no labels"),
        (lambda: T.MixUp()(torch.ones(2, 3, 4, 4), torch.arange(2)), ValueError, "num_classes"),
        (lambda: T.CutMix()(torch.ones(3, 4, 4), torch.ones(3, 2)), ValueError, "batch of shape"),
        (lambda: T.ToDtype({tv_tensors.Mask: None})(target(1)), ValueError, "BoundingBoxes"),
        (lambda: hr.tv_tensors.BoundingBoxes([[1, 2]], format="XYXY"), ValueError, r"\[N, 4\]"),
        (
            lambda: plain.Pad(1)(hr.tv_tensors.BoundingBoxes([], format="XYXY")),
            ValueError,
            "canvas",
        ),
        (lambda: hr.transforms.Pad(1)(hr.tv_tensors.Mask([[1]])), TypeError, "v2"),
        (lambda: plain.Pad(1)({"jpg": b"\xff\xd8"}), TypeError, r"decode\(\)"),
    ],
)
def test_what_cannot_work_is_refused_clearly(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_boxes_need_no_other_library():
    code = """
import array, sys, headrace as hr
from headrace.transforms import v2
image = hr.as_tensor(bytearray(48)).reshape(3, 4, 4)
boxes = hr.tv_tensors.BoundingBoxes(array.array("f", [0, 0, 1, 2]), format="XYXY")
_, moved = v2.RandomHorizontalFlip(1)(image, boxes)
loaded = {"torch", "numpy", "PIL"} & set(sys.modules)
print(memoryview(moved.data).tolist(), moved.canvas_size, loaded)
"""
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed == "[[3.0, 0.0, 4.0, 2.0]] (4, 4) set()\n"
