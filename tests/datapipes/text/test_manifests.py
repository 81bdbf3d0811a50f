"""Tables of paths and labels, and COCO files."""

import gzip
import json
import pickle
import random

import numpy as np
import pytest
import torch
import torchvision
from pycocotools.coco import COCO

import headrace as hr
import headrace.torch
from support.archives import image_bytes, write_files

IMAGES = {"b/1.png": image_bytes(1), "a/2.png": image_bytes(2)}


@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("labels.csv", b"path,class\nb/1.png,dog\na/2.png,cat\n"),
        ("labels.csv", b"b\\1.png;dog\r\n./a/2.png;cat\r\n"),
        ("labels.tsv.gz", gzip.compress(b"label\timage\ndog\tb/1.png\ncat\ta/2.png\n")),
        ("l.jsonl", b'{"file": "b/1.png", "label": "dog"}\n{"file": "a/2.png", "label": "cat"}'),
    ],
    ids=range(4),
)
def test_a_table_of_paths_and_labels_is_a_dataset(tmp_path, name, table):
    write_files(tmp_path, {**IMAGES, name: table})
    for path in (tmp_path, tmp_path / name):
        dataset = pickle.loads(pickle.dumps(hr.datasets.open(path)))
        assert (dataset.format, dataset.class_to_idx) == ("manifest", {"cat": 0, "dog": 1})
        assert list(dataset) == [
            {"__key__": "b/1", "__url__": str(tmp_path), "image": image_bytes(1), "label": 1},
            {"__key__": "a/2", "__url__": str(tmp_path), "image": image_bytes(2), "label": 0},
        ]
        assert next(iter(dataset.decode()))["image"].shape == (3, 16, 24)


def test_hugging_faces_metadata_gives_what_its_own_loader_gives(tmp_path):
    import datasets

    for split, text in {"train": "a, b", "test": "c"}.items():
        rows = "".join(json.dumps({"file_name": name, "text": text}) + "\n" for name in IMAGES)
        write_files(tmp_path / "set" / split, {**IMAGES, "metadata.jsonl": rows.encode()})
    with pytest.raises(hr.DataError, match="test and train"):
        hr.datasets.open(tmp_path / "set")
    theirs = datasets.load_dataset(str(tmp_path / "set"), split="train", cache_dir=tmp_path / "c")
    ours = hr.datasets.open(tmp_path / "set", split="train").decode()
    assert len(ours) == len(theirs) == 2
    for mine, expected in zip(ours, theirs, strict=True):
        assert mine["text"] == expected["text"]
        assert np.array_equal(np.asarray(mine["image"]).transpose(1, 2, 0), expected["image"])


def test_a_manifest_may_have_masks_numbers_and_another_root(tmp_path):
    write_files(tmp_path / "files", IMAGES)
    write_files(tmp_path, {"a.csv": b"photo,mask,label,age\nb/1.png,a/2.png,7,30\nno.png,,1,2\n"})
    assert hr.datasets.open(tmp_path / "a.csv").format == "csv"
    with pytest.raises(hr.DataError, match=r"there is no .*b/1\.png.*root"):
        hr.datasets.open(tmp_path / "a.csv", "manifest")
    dataset = hr.datasets.open(tmp_path / "a.csv", root=tmp_path / "files")
    sample = dataset[0]
    assert (sample["mask.png"], sample["label"], sample["age"]) == (image_bytes(2), 7, 30)
    assert dataset.classes == []
    with pytest.raises(FileNotFoundError, match=r"no\.png"):
        dataset[1]


def test_a_table_of_links_is_not_fetched_unasked(tmp_path):
    write_files(tmp_path, {"a.csv": b"url,text\nhttp://127.0.0.1:1/a.jpg,cat\n"})
    assert hr.datasets.open(tmp_path)[0] == {"url": "http://127.0.0.1:1/a.jpg", "text": "cat"}


def test_a_column_of_splits_is_never_merged_unasked(tmp_path):
    table = b"path,label,split\nb/1.png,dog,validation\na/2.png,cat,train\n"
    write_files(tmp_path, {**IMAGES, "all.csv": table})
    with pytest.raises(hr.DataError, match="train and validation"):
        hr.datasets.open(tmp_path)
    dataset = hr.datasets.open(tmp_path, split="val")
    assert [(sample["__key__"], sample["label"]) for sample in dataset] == [("b/1", 1)]
    with pytest.raises(hr.DataError, match="no split 'extra'"):
        hr.datasets.open(tmp_path, split="extra")


@pytest.fixture
def coco(tmp_path):
    """The folder of images and the annotation file, laid out as COCO's are."""
    rng = random.Random(0)
    ids = rng.sample(range(1000), 6)
    content = {
        "info": {"note": 'has "images": [ in it'},
        "images": [
            {"file_name": f"{id:04}.png", "height": 16, "width": 24, "id": id} for id in ids
        ],
        "annotations": [
            {
                "segmentation": [[rng.random() for _ in range(6)]] if n % 2 else {"counts": "a\\]"},
                "image_id": rng.choice(ids[1:]) * (1.0 if n % 3 else 1),
                "bbox": [1, 2.5, 3, 4],
                "category_id": rng.choice([1, 18]),
                "id": 900 - n,
            }
            for n in range(20)
        ],
        "categories": [{"id": 18, "name": "dog"}, {"id": 1, "name": "person"}],
    }
    write_files(tmp_path / "val2017", {f"{id:04}.png": image_bytes(id) for id in ids})
    write_files(tmp_path, {"annotations/instances_val2017.json": json.dumps(content).encode()})
    return tmp_path / "val2017", tmp_path / "annotations/instances_val2017.json"


def test_open_finds_the_images_of_a_coco_file(coco, tmp_path):
    peer = COCO(coco[1])
    for path in (coco[1], tmp_path):
        dataset = pickle.loads(pickle.dumps(hr.datasets.open(path, split="val")))
        assert (dataset.format, dataset.class_to_idx) == ("coco", {"person": 1, "dog": 18})
        assert [(s["image_id"], s["image"], s["annotations"]) for s in dataset] == [
            (id, image_bytes(id), peer.loadAnns(peer.getAnnIds(id))) for id in sorted(peer.imgs)
        ]


def describe(image, target):
    return (type(image).__name__, np.asarray(image).sum()), len(target)


def pairs(batch):
    return batch


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"transform": torchvision.transforms.ToTensor(), "target_transform": len},
        {"transforms": describe},
    ],
)
def test_coco_detection_gives_what_torchvisions_gives(coco, arguments):
    theirs = torchvision.datasets.CocoDetection(*coco, **arguments)
    ours = headrace.torch.datasets.CocoDetection(*coco, **arguments)
    assert ours._native_pipe() is not None
    for ids in (None, theirs.ids[::-2]):
        if ids:
            ours.ids = theirs.ids = ids
        loader = headrace.torch.DataLoader(ours, batch_size=9, num_workers=1, collate_fn=pairs)
        for samples in (next(iter(loader)), pickle.loads(pickle.dumps(ours))):
            assert len(samples) == len(theirs)
            for (image, target), expected in zip(samples, theirs, strict=True):
                assert isinstance(expected[0], type(image))
                assert (
                    torch.equal(image, expected[0])
                    if "transform" in arguments
                    else image == expected[0]
                )
                assert target == expected[1]
    assert ours.coco.imgs == theirs.coco.imgs


def test_coco_detection_gives_tensors_and_honours_a_subclass(coco):
    class Counted(hr.datasets.CocoDetection):
        def _load_target(self, id):
            return len(super()._load_target(id))

    images, counts = next(iter(hr.DataLoader(Counted(*coco), batch_size=6)))
    assert (images.shape, sum(counts.tolist())) == ((6, 3, 16, 24), 20)
    rules = hr.Collate(keep="1")
    images, targets = next(
        iter(hr.DataLoader(hr.datasets.CocoDetection(*coco), 6, collate_fn=rules))
    )
    assert [len(target) for target in targets] == counts.tolist()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"images": [{"id": 1, "file_name": "a"}', "its end where"),
        ('{"images": [{"id": 1, "file_', "cut short"),
        ('{"images": [\n{"id": 1}]}', r"line 2 \(byte 13\).*'file_name'"),
        ('{"images": [], "annotations": [{"image_id": 1,}]}', "not valid JSON"),
        ('{"images": [],}', "a comma too many"),
        ('{"annotations": []}', "no list of 'images'"),
        ("[]", "where a COCO file has '{'"),
    ],
)
def test_a_damaged_coco_file_is_named(tmp_path, text, cause):
    write_files(tmp_path, {"a.json": text.encode()})
    with pytest.raises(hr.DataError, match=rf"a\.json.*{cause}"):
        hr.datasets.CocoDetection(tmp_path, tmp_path / "a.json")
