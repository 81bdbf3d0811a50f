"""Images with their annotations in COCO's JSON."""

from __future__ import annotations

import copy
import functools
import importlib
import operator
import os
from collections.abc import Callable, Collection
from typing import Any, ClassVar, SupportsIndex, TypeVar

from .. import _C, _paths
from .._errors import DataError
from ..datapipes._pipe import Chainable, overrides
from ..datapipes._release import stamped
from ..transforms._lowering import native_step, native_transform
from ._coco_targets import checked_keys, target_of
from ._folder import ImageFolder, default_loader

Joint = Callable[[Any, Any], tuple[Any, Any]]
Dataset = TypeVar("Dataset")


class _Separately:
    """What `transforms` is when the image and the target each have their own."""

    def __init__(self, dataset: CocoDetection) -> None:
        self.dataset = dataset

    def __call__(self, image: Any, target: Any) -> tuple[Any, Any]:
        if self.dataset.transform is not None:
            image = self.dataset.transform(image)
        if self.dataset.target_transform is not None:
            target = self.dataset.target_transform(target)
        return image, target


class CocoDetection(Chainable):
    """`(image, annotations)` for each image of a COCO file, with torchvision's arguments.

    The annotations are a list of dicts, as the file has them. They stay in the file until they are
    asked for, so workers share no large index, and pycocotools is needed only for `coco`.
    """

    # Whether functions are given PIL images.
    _pil: ClassVar[bool] = False
    # Those of a target that is a dict, after `wrap_dataset_for_transforms_v2`.
    _target_keys: tuple[str, ...] | None = None

    def __init__(
        self,
        root: str | os.PathLike[str],
        annFile: str | os.PathLike[str],  # noqa: N803
        transform: Callable[[Any], Any] | None = None,
        target_transform: Callable[[Any], Any] | None = None,
        transforms: Joint | None = None,
    ) -> None:
        separate = transform is not None or target_transform is not None
        if transforms is not None and separate:
            raise ValueError(
                "Only transforms or transform/target_transform can be passed as argument"
            )
        self.root = os.path.expanduser(root) if isinstance(root, str) else root
        self.transform = transform
        self.target_transform = target_transform
        self.transforms: Joint | None = _Separately(self) if separate else transforms
        self._path = _paths.encode_all(annFile)[0]
        self._size: int | None = None
        self._size = len(self._file)
        self.class_to_idx = self._file.categories()
        self.classes = list(self.class_to_idx)

    @functools.cached_property
    def _file(self) -> _C.CocoFile:
        file = _C.CocoFile(self._path)
        if self._size not in (None, len(file)):
            raise DataError(
                f"{os.fsdecode(self._path)!r} had {self._size} images when it was opened, and now "
                f"has {len(file)}."
            )
        return file

    @functools.cached_property
    def ids(self) -> list[Any]:
        """The ids of the images, in order. It can be edited or replaced."""
        return self._file.ids()

    @functools.cached_property
    def coco(self) -> Any:
        """The file as pycocotools loads it, for evaluation. Changing it changes no sample."""
        return importlib.import_module("pycocotools.coco").COCO(os.fsdecode(self._path))

    @functools.cached_property
    def _places(self) -> dict[Any, int]:
        return {id: place for place, id in enumerate(self._file.ids())}

    def __getstate__(self) -> Any:
        cached = "_file", "_places"
        return stamped(self, {key: value for key, value in vars(self).items() if key not in cached})

    def _load_image(self, id: Any) -> Any:
        name = self._file.image(self._places[id])["file_name"]
        return default_loader(os.path.join(self.root, name))

    def _load_target(self, id: Any) -> list[Any]:
        return self._file.annotations(self._places[id])

    def _target(self, id: Any) -> Any:
        annotations = self._load_target(id)
        if self._target_keys is None:
            return annotations
        image = self._file.image(self._places[id])
        if "height" not in image or "width" not in image:
            *_, height, width = default_loader(os.path.join(self.root, image["file_name"])).shape
            image |= {"height": height, "width": width}
        return target_of(image, annotations, self._target_keys, self._pil)

    def __len__(self) -> int:
        return len(self.ids) if "ids" in vars(self) else len(self._file)

    def __getitem__(self, index: SupportsIndex) -> tuple[Any, Any]:
        id = self.ids[operator.index(index)]
        transforms = _Separately(self) if self.transforms is None else self.transforms
        image, target = transforms(self._load_image(id), self._target(id))
        return image, target

    def _native_pipe(self) -> _C.Pipe | None:
        own = next(kind for kind in type(self).__mro__ if "_pil" in vars(kind))
        methods = ("__getitem__", "__getitems__", "__iter__", "__len__")
        if overrides(self, own, *methods, "_load_image", "_load_target"):
            return None
        pipe = self._file.pipe(_paths.encode_all(self.root)[0])
        if "ids" in vars(self):
            pipe = _C.subset_pipe(pipe, [self._places[id] for id in self.ids])
        if self._target_keys is not None:
            ids = self.ids if "ids" in vars(self) else self._file.ids()
            targets = _C.sequence_pipe(ids).map(_C.python_transform(self._target, "headrace"), [])
            pipe = pipe.zip([targets]).map(_C.make_transform("retarget", (), (), None), [])
        joint = self.transforms
        if (step := native_step(joint)) is not None and step._v2:
            return pipe.map(native_transform(step, pil=self._pil, spread=True), [])
        if joint is not None and not (isinstance(joint, _Separately) and joint.dataset is self):

            def transforms(pair: tuple[Any, Any]) -> tuple[Any, Any]:
                image, target = joint(*pair)
                return image, target

            if self._pil:
                pipe = pipe.map(native_transform(None, pil=True), [0])
            return pipe.map(native_transform(transforms, pil=self._pil), [])
        if self.transform is not None or self._pil:
            pipe = pipe.map(native_transform(self.transform, pil=self._pil), [0])
        if self.target_transform is not None:
            pipe = pipe.map(native_transform(self.target_transform, pil=self._pil), [1])
        return pipe

    def __repr__(self) -> str:
        lines = [f"Number of datapoints: {len(self)}", f"Root location: {self.root}"]
        return "\n    ".join([f"Dataset {type(self).__name__}", *lines])


def wrap_dataset_for_transforms_v2(
    dataset: Dataset, target_keys: Collection[str] | None = None
) -> Dataset:
    """A CocoDetection whose target is a dict of "image_id", "boxes" as XYXY, and "labels".

    `target_keys` may be "all", or some of those, "masks" (which needs pycocotools) and the fields
    of an annotation. An image with no annotations has zero boxes. An ImageFolder stays as it is.
    """
    if isinstance(dataset, ImageFolder) and target_keys is None:
        return dataset
    if not isinstance(dataset, CocoDetection):
        raise TypeError(f"only headrace's CocoDetection is wrapped, not {type(dataset).__name__}")
    wrapped = copy.copy(dataset)
    wrapped._target_keys = checked_keys(target_keys)
    if isinstance(dataset.transforms, _Separately):
        wrapped.transforms = _Separately(wrapped)
    return wrapped
