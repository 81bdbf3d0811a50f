"""Scripts written for PyTorch, torchvision and WebDataset, moved as docs/from-pytorch.md says."""

import importlib
import inspect
import json
import math
import pickle
import re
import sys
from pathlib import Path

import pytest
import torch
import torchvision
import torchvision.transforms as V
import webdataset as wds
from PIL import ImageFile
from torchvision.transforms import v2 as V2

import headrace as hr
import headrace.datapipes as dp
import headrace.torch as ht
from headrace.torch import transforms as T
from support import imagenet_script
from support.archives import write_files
from support.images import encode, picture
from support.parity import assert_same, output_of, run_python

pytestmark = pytest.mark.filterwarnings("ignore:.*pin_memory")


def jpeg(seed):
    return encode(picture(40 + seed % 7, 56 - seed % 5, seed=seed))


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("imagenet")
    for split, count in (("train", 18), ("val", 7)):
        write_files(root / split, {f"n{i % 3}/{i}.JPEG": jpeg(i) for i in range(count)})
    return root


@pytest.fixture(scope="module")
def moved(tmp_path_factory):
    """The script, with a search and replace on its imports."""
    lines = Path(imagenet_script.__file__).read_text().splitlines(keepends=True)
    theirs = re.compile(r"^(import|from) (torch\.utils\.data|torchvision)\b")
    folder = tmp_path_factory.mktemp("script")
    (folder / "moved_script.py").write_text(
        "".join(theirs.sub(r"\1 headrace.torch", line) for line in lines)
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield importlib.import_module("moved_script")
    del sys.modules["moved_script"]


def logs_in(folder, *, mixed):
    """Without what depends on the augmentations' draws, which are not PyTorch's."""
    logs = {path.name: json.loads(path.read_text()) for path in folder.glob("log-*")}
    for log in logs.values():
        assert all(map(math.isfinite, log.pop("losses")))
        for batch in log["batches"] if mixed else ():
            batch[2] = [(len(shares), round(sum(shares), 4)) for shares in batch[2]]
    return logs


@pytest.mark.parametrize(
    "flags",
    [
        "--policy ra --interpolation bicubic",
        "--v2 --policy ta_wide --mix",
        pytest.param("--policy imagenet --repeat", marks=pytest.mark.long),
        pytest.param("--fake", marks=pytest.mark.long),
    ],
)
def test_a_script_with_changed_imports_trains_and_resumes_on_pytorchs_batches(
    root, moved, tmp_path, flags
):
    for name, script in (("theirs", imagenet_script), ("ours", moved)):
        # The second run starts from the checkpoint, and from the datasets that the first saved.
        for epochs in ("2", "3"):
            arguments = [str(root), str(tmp_path / name), "--epochs", epochs, *flags.split()]
            loaders = script.main(arguments)
    ours, theirs = (logs_in(tmp_path / name, mixed="--mix" in flags) for name in ("ours", "theirs"))
    assert len(ours) == 3 and ours == theirs
    for loader in loaders:
        dataset_and_transforms = loader.explain().partition("collate")[0]
        assert ("[Python]" in dataset_and_transforms) == ("--fake" in flags)


@pytest.mark.long
def test_its_ranks_get_pytorchs_batches(root, moved, tmp_path):
    for name, script in (("theirs", imagenet_script), ("ours", moved)):
        options = "--ranks 2 --workers 1 --epochs 2 --start-method fork"
        result = run_python(script.__file__, root, tmp_path / name, *options.split())
        assert result.returncode == 0, result.stderr
    ours, theirs = (logs_in(tmp_path / name, mixed=False) for name in ("ours", "theirs"))
    assert len(ours) == 4 and ours == theirs
    assert all("remainder" in log for log in ours.values())


@pytest.mark.parametrize(
    "theirs",
    [
        *(f"torch.utils.data{part}" for part in ("", ".dataset", ".sampler", ".distributed")),
        *(f"torchvision.datasets{part}" for part in ("", ".folder")),
        *(f"torchvision.transforms{part}" for part in ("", ".functional", ".v2", ".v2.functional")),
    ],
)
def test_every_class_and_function_is_found_under_the_changed_import(theirs):
    ours = importlib.import_module(re.sub(r"^torch\.utils\.data|^torchvision", ht.__name__, theirs))
    names = [
        name
        for name, thing in vars(importlib.import_module(theirs)).items()
        if not name.startswith("_") and str(getattr(thing, "__module__", "")).startswith(theirs)
    ]
    assert names and [name for name in names if not hasattr(ours, name)] == []
    with pytest.raises(AttributeError, match="has no attribute 'Misspelt'"):
        ours.Misspelt  # noqa: B018


def test_what_headrace_replaces_is_its_own_under_each_import():
    assert ht.dataloader.DataLoader is ht.DataLoader is not torch.utils.data.DataLoader
    assert ht.datasets.folder.ImageFolder is ht.datasets.ImageFolder
    for module in (T, T.v2):
        foreign = {n for n in module.__all__ if "headrace" not in getattr(module, n).__module__}
        assert foreign == {"AutoAugmentPolicy", "InterpolationMode"}


def test_both_loaders_take_the_same_arguments():
    # Each spells them out, since Lightning and type checkers read the signature.
    plain, ours = (dict(inspect.signature(lib.DataLoader.__init__).parameters) for lib in (hr, ht))
    plain["output"] = plain["output"].replace(default="torch")
    assert list(ours.values()) == list(plain.values())


def test_torchvision_is_not_needed_until_a_name_is_taken_from_it():
    program = """
        import sys
        from headrace.torch import transforms as T
        T.Resize(8)
        assert "torchvision" not in sys.modules
        sys.modules["torchvision"] = None
        print(T.Resize(8, T.InterpolationMode.BICUBIC).interpolation)
        try:
            T.AugMix
        except AttributeError as error:
            print(error)
    """
    mode, message = output_of(program).splitlines()
    assert mode == "InterpolationMode.BICUBIC"
    assert "'AugMix', and cannot take it from torchvision.transforms" in message


def test_torchvisions_functions_take_the_enums():
    image = picture(20, 30)
    for mode in (T.InterpolationMode.BILINEAR, T.Resize(8).interpolation):
        assert V.functional.resize(image, 8, mode) == V.Resize(8)(image)
    V.AutoAugment(T.AutoAugment().policy)
    assert hr.transforms.InterpolationMode.BOX == V.InterpolationMode.BOX
    assert hr.transforms.InterpolationMode.BOX not in (V.InterpolationMode.NEAREST, "box")


def assert_loads_as_theirs(ours, theirs, *, natively=True):
    loader = ht.DataLoader(ours, 4)
    assert ("[Python]" not in loader.explain()) == natively
    assert_same(list(loader), list(torch.utils.data.DataLoader(theirs, 4)))


def both_folders(root, *arguments, **options):
    return [lib.datasets.ImageFolder(root, *arguments, **options) for lib in (ht, torchvision)]


def small(lib):
    return lib.Compose([lib.Resize((12, 12)), lib.ToTensor()])


class Wrapper:
    def __init__(self):
        self.steps = small(V)

    def __call__(self, x):
        """A docstring changes nothing."""
        return self.steps(x)


class Doubling(Wrapper):
    def __call__(self, x):
        return self.steps(x) * 2


class Choosing(Wrapper):
    def __init__(self):
        vars(self)["steps"] = V.ToTensor()

    @property
    def steps(self):
        return small(V)


class Gathering:
    def __init__(self):
        self.steps = V2.Compose([V2.Resize((12, 12)), V2.PILToTensor()])

    def __call__(self, *inputs):
        return self.steps(inputs)


@pytest.mark.parametrize("kind", [Wrapper, Doubling, Choosing, Gathering])
def test_a_wrapper_is_looked_through_only_if_it_does_nothing_but_pass_the_image_on(root, kind):
    assert_loads_as_theirs(*both_folders(root / "val", kind()), natively=kind is Wrapper)


class WithoutTarget(Wrapper):
    def __call__(self, image, target):
        return self.steps(image)


def test_a_wrapper_that_ignores_its_second_argument_is_called(root, tmp_path):
    (tmp_path / "coco.json").write_text('{"images": [{"id": 1, "file_name": "n0/0.JPEG"}]}')
    wrapper = WithoutTarget()
    wrapper.steps = V2.Compose([V2.Resize((12, 12)), V2.PILToTensor(), lambda it: it.chunk(2)])
    ours, theirs = (
        lib.datasets.CocoDetection(root / "val", tmp_path / "coco.json", transforms=wrapper)
        for lib in (ht, torchvision)
    )
    assert_loads_as_theirs(ours, theirs, natively=False)


def read_tensor(path):
    return V.PILToTensor()(torchvision.datasets.folder.pil_loader(path))


@pytest.mark.parametrize("weights", ["ResNet50_Weights", "EfficientNet_B0_Weights"])
def test_the_preprocessing_of_pretrained_weights_is_native(root, weights):
    preset = getattr(torchvision.models, weights).DEFAULT.transforms()
    assert_loads_as_theirs(*both_folders(root / "val", preset))
    tensors = both_folders(root / "val", preset, loader=read_tensor)
    ours, theirs = (next(iter(ht.DataLoader(dataset)))[0] for dataset in tensors)
    torch.testing.assert_close(ours, theirs, rtol=0, atol=0.06)


def test_torchvisions_default_loader_counts_as_the_default(root):
    folder = torchvision.datasets.folder
    for loader in (folder.default_loader, folder.pil_loader):
        datasets = both_folders(root / "val", small(V), loader=loader)
        assert_loads_as_theirs(*datasets, natively=loader is folder.default_loader)


def test_pillows_switch_for_truncated_files_is_honoured(tmp_path, monkeypatch):
    write_files(tmp_path, {"cat/cut.jpg": jpeg(0)[:-300]})
    with pytest.raises(hr.DataError, match="truncated"):
        list(ht.DataLoader(ht.datasets.ImageFolder(tmp_path, T.ToTensor())))
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    assert_loads_as_theirs(*both_folders(tmp_path, V.ToTensor()))
    assert_loads_as_theirs(*both_folders(tmp_path, loader=str), natively=False)


def test_imagenet_has_torchvisions_classes_and_samples(root):
    names = {"n0": ("cat", "kitten"), "n1": ("dog",), "n2": ("owl", "cat")}
    torch.save((names, []), root / "meta.bin")
    ours, theirs = (
        lib.datasets.ImageNet(root, "val", transform=small(V)) for lib in (ht, torchvision)
    )
    ours = pickle.loads(pickle.dumps(ours))
    assert_loads_as_theirs(ours, theirs)
    for name in ("root", "split", "split_folder", "classes", "class_to_idx", "wnids", "samples"):
        assert getattr(ours, name) == getattr(theirs, name)
    with pytest.raises(ValueError, match="'test'"):
        ht.datasets.ImageNet(root, "test")


@pytest.fixture
def urls(tmp_path):
    """Four shards of six samples, whose class is their number."""
    with wds.ShardWriter(f"{tmp_path}/train-%04d.tar", maxcount=6, verbose=0) as writer:
        for i in range(24):
            writer.write({"__key__": f"{i:05}", "jpg": jpeg(i), "cls": i})
    return f"{tmp_path}/train-{{0000..0003}}.tar"


def by_webdataset(urls, transform, **options):
    samples = wds.WebDataset(urls, nodesplitter=wds.split_by_node, **options)
    pairs = samples.shuffle(10).decode("pil").to_tuple("jpg;png", "cls").map_tuple(transform, int)
    return wds.WebLoader(pairs.batched(4, partial=False), batch_size=None)


def by_headrace(urls, transform):
    samples = dp.LoadFilesFromDisk([urls]).shard().read_from_tar().group_by_key()
    return samples.shuffle(10).decode().to_tuple("jpg;png", "cls").map(transform, key=0)


def by_label(loader):
    pairs = [pair for images, labels in loader for pair in zip(labels.tolist(), images)]
    assert len(dict(pairs)) == len(pairs)
    return dict(sorted(pairs))


@pytest.mark.parametrize("rank", [0, 1])
def test_a_rank_of_a_webdataset_script_gets_the_same_samples(urls, rank, monkeypatch):
    monkeypatch.setenv("RANK", str(rank))
    monkeypatch.setenv("WORLD_SIZE", "2")
    theirs = by_webdataset(urls, small(V), shardshuffle=4).with_epoch(3)
    ours = ht.DataLoader(by_headrace(urls, small(V)).with_epoch(3 * 4), 4, num_workers=2)
    assert len(ours) == 3 and "[Python]" not in ours.explain()
    assert_same(by_label(ours), by_label(theirs))


@pytest.mark.filterwarnings("ignore")
def test_skipping_passes_over_the_shard_that_webdatasets_handler_does(urls, tmp_path):
    (tmp_path / "train-0001.tar").write_bytes(b"not a tar" * 200)
    samples = wds.WebDataset(urls, shardshuffle=False, handler=wds.ignore_and_continue)
    ours = ht.DataLoader(by_headrace(urls, small(V)), 4, on_error="skip")
    assert list(by_label(ours)) == [sample["cls"] for sample in samples.decode()]
    assert ours.stats()["skipped"] == 1


class Corner(T.RandomResizedCrop):
    @staticmethod
    def get_params(img, scale, ratio):
        return 0, 0, img.height // 2, img.width // 2


@pytest.mark.parametrize(
    "transform", [V.FiveCrop(9), V2.FiveCrop(9), V.functional.hflip, Corner(9)]
)
def test_a_torchvision_transform_that_headrace_lacks_gets_pil_images_in_a_pipe(urls, transform):
    def pixels(result):
        return V.PILToTensor()(result[-1] if isinstance(result, tuple) else result)

    image, _ = next(
        iter(wds.WebDataset(urls, shardshuffle=False).decode("pil").to_tuple("jpg cls"))
    )
    for step in (transform, hr.transforms.Compose([transform])):
        pipe = hr.datasets.open(urls).decode().map(step, key="jpg")
        assert_same(pixels(pipe[0]["jpg"]), pixels(transform(image)))


def test_a_function_of_the_whole_sample_gets_pil_images_through_lambda(urls):
    def make_sample(sample):
        return small(V)(sample["jpg"].rotate(90)), sample["cls"]

    theirs = wds.WebDataset(urls, shardshuffle=False).decode("pil").map(make_sample)
    ours = hr.datasets.open(urls).decode().map(T.Lambda(make_sample))
    assert_same(list(ht.DataLoader(ours, 4)), list(torch.utils.data.DataLoader(theirs, 4)))


@pytest.mark.parametrize("name", ["pil", "torchrgb", "rgb8"])
def test_the_name_of_a_webdataset_decoder_is_refused_with_advice(urls, name):
    with pytest.raises(ValueError, match="In place of WebDataset's, give none"):
        hr.datasets.open(urls).decode(name)
