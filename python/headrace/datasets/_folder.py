"""Images in one folder per class."""

from __future__ import annotations

import contextlib
import functools
import operator
import os
from collections.abc import Callable, Mapping
from typing import Any, SupportsIndex

from .. import _C, _images, _paths
from ..datapipes._pipe import Chainable, overrides
from ..datapipes._release import stamped
from ..transforms._lowering import native_transform

IMG_EXTENSIONS = tuple(f".{extension}" for extension in _C.image_folder_extensions)
RGB = _images.options()


def default_loader(path: _paths.Path, options: _C.ImageOptions = RGB) -> _C.Tensor:
    """The image at `path`, which may lead into an archive, as a tensor of shape [C, H, W]."""
    return _C.load_image(_paths.encode(path), options)


def _encoded(classes: Mapping[str, int]) -> dict[bytes, int]:
    return {_paths.encode(name): operator.index(label) for name, label in classes.items()}


class ImageFolder(Chainable):
    """`(image, label)` for the images in one folder per class, with torchvision's arguments.

    Hidden files and folders are ignored. Pass another split's `class_to_idx` to use its labels,
    which matters when this split lacks some of the classes. `root` may be remote, a tar or zip, or
    a path into one, such as "data.zip/train"; `encoding` and `allow_missing_end` are for those.
    `mode`, `apply_exif_orientation` and `allow_truncated` are those of `hr.io.decode_image`.
    With `fast`, a JPEG that the transform shrinks by half or more is decoded at a smaller scale,
    which changes its pixels slightly.
    """

    # Whether functions are given PIL images, and the loader that native code can stand in for.
    _pil = False
    _native_loader: Callable[..., Any] = staticmethod(default_loader)
    _image = RGB
    _reading = ("", False)
    _converted: tuple[list[Any], _C.LabelledFiles | None] | None = None

    def __init__(
        self,
        root: str | os.PathLike[str],
        transform: Callable[[Any], Any] | None = None,
        target_transform: Callable[[Any], Any] | None = None,
        loader: Callable[[str], Any] = default_loader,
        is_valid_file: Callable[[str], bool] | None = None,
        allow_empty: bool = False,
        *,
        class_to_idx: Mapping[str, int] | None = None,
        mode: _images.Mode = "RGB",
        apply_exif_orientation: bool = False,
        allow_truncated: bool = False,
        fast: bool = False,
        encoding: str | None = None,
        allow_missing_end: bool = False,
    ) -> None:
        self.root = os.path.expanduser(root) if isinstance(root, str) else root
        self.transform = transform
        self.target_transform = target_transform
        native = self._is_default(loader)
        self.loader = self._native_loader if native else loader
        allow_truncated = allow_truncated or (native and self._takes_truncated())
        self._image = _images.options(mode, apply_exif_orientation, allow_truncated, fast)
        if repr(self._image) != repr(RGB):
            if not native:
                raise ValueError(f"only the default loader takes {self._image!r}")
            self.loader = self._native_loader = functools.partial(
                self._native_loader, options=self._image
            )
        self.extensions = IMG_EXTENSIONS if is_valid_file is None else None
        self._reading = (encoding or "", bool(allow_missing_end))
        folder = os.path.expanduser(_paths.encode(root))
        if class_to_idx is None:
            self.classes, self.class_to_idx = self.find_classes(self.root)
            present = self.class_to_idx
        else:
            self.class_to_idx = dict(class_to_idx)
            self.classes = sorted(class_to_idx, key=class_to_idx.__getitem__)
            present = _C.classes_present(folder, _encoded(class_to_idx), self._reading)
        if overrides(self, ImageFolder, "make_dataset"):
            self.samples = self.imgs = self.make_dataset(
                self.root,
                class_to_idx=present,
                extensions=self.extensions,
                is_valid_file=is_valid_file,
                allow_empty=allow_empty,
            )
            self.targets = [sample[1] for sample in self.samples]
        else:
            self._files = _C.find_samples(
                folder, _encoded(present), is_valid_file, allow_empty, self._reading
            )

    def _is_default(self, loader: object) -> bool:
        return loader is default_loader or loader is self._native_loader

    def _takes_truncated(self) -> bool:
        """Whether to do so without being asked."""
        return False

    def find_classes(self, directory: str | os.PathLike[str]) -> tuple[list[str], dict[str, int]]:
        """The names of the classes, and the label of each. Override it to choose others."""
        class_to_idx = _C.find_classes(os.path.expanduser(_paths.encode(directory)), self._reading)
        return list(class_to_idx), class_to_idx

    @staticmethod
    def make_dataset(
        directory: str | os.PathLike[str],
        class_to_idx: Mapping[str, int],
        extensions: str | tuple[str, ...] | None = None,
        is_valid_file: Callable[[str], bool] | None = None,
        allow_empty: bool = False,
    ) -> list[tuple[str, int]]:
        """`(path, label)` for each file of each class. Override it to choose others."""
        if (extensions is None) == (is_valid_file is None):
            raise ValueError("exactly one of extensions and is_valid_file must be given")
        wanted = is_valid_file or (lambda path: path.lower().endswith(extensions or ()))
        folder = os.path.expanduser(_paths.encode(directory))
        return _listed(
            _C.find_samples(folder, _encoded(class_to_idx), wanted, allow_empty, ("", False))
        )

    # The lists are made on first use, since a Python tuple takes several times the memory of the
    # name in it. From then on `samples` is what counts, so that it can be edited or replaced.

    @functools.cached_property
    def samples(self) -> list[tuple[str, int]]:
        """`(path, label)` for each image."""
        samples = _listed(self._files)
        self.__dict__.setdefault("imgs", samples)
        return samples

    @functools.cached_property
    def imgs(self) -> list[tuple[str, int]]:
        """Another name for `samples`."""
        return self.samples

    @functools.cached_property
    def targets(self) -> list[int]:
        """The label of each image that was found."""
        return self._files.labels()

    def _table(self) -> Any:
        return self.samples if "samples" in self.__dict__ else self._files

    def __len__(self) -> int:
        return len(self._table())

    def __getitem__(self, index: SupportsIndex) -> tuple[Any, Any]:
        path, label = self._table()[operator.index(index)]
        image = self.loader(path)
        if self.transform is not None:
            image = self.transform(image)
        if self.target_transform is not None:
            label = self.target_transform(label)
        return image, label

    def __getstate__(self) -> Any:
        return stamped(self, vars(self))

    def _native_table(self) -> _C.LabelledFiles | None:
        """None unless each sample is a path and an int."""
        table = self._table()
        if isinstance(table, _C.LabelledFiles):
            return table
        # Comparing is far cheaper than converting, and a pipe over this asks at every index.
        with contextlib.suppress(ValueError, RuntimeError):  # Arrays as labels do not compare.
            if self._converted is not None and self._converted[0] == table:
                return self._converted[1]
        files = _C.labelled_files(table, self.__dict__.get("_files"))
        frozen = files is not None and all(type(sample) is tuple for sample in table)
        self._converted = (list(table), files) if frozen else None
        return files

    def _native_pipe(self) -> _C.Pipe | None:
        if overrides(self, ImageFolder, "__getitem__", "__getitems__", "__iter__", "__len__"):
            return None
        files = self._native_table()
        if files is None:
            return None
        load = self.loader is self._native_loader
        pipe = files.pipe(load, _paths.encode(self.root), self._image)
        if not load:
            pipe = pipe.map(_C.python_transform(self.loader, "headrace"), [0])
        elif self._pil and not self._image.is_lazy:
            pipe = pipe.map(_C.python_transform(_images.to_pil, "headrace"), [0])
        if self.transform is not None or self._pil:
            pipe = pipe.map(native_transform(self.transform, pil=self._pil), [0])
        if self.target_transform is not None:
            pipe = pipe.map(native_transform(self.target_transform, pil=self._pil), [1])
        return pipe

    def __repr__(self) -> str:
        lines = [f"Number of datapoints: {len(self)}", f"Root location: {self.root}"]
        if self.transform is not None:
            lines += f"Transform: {self.transform!r}".splitlines()
        if self.target_transform is not None:
            lines += f"Target transform: {self.target_transform!r}".splitlines()
        return "\n    ".join([f"Dataset {type(self).__name__}", *lines])


def _listed(files: _C.LabelledFiles) -> list[tuple[str, int]]:
    return [files[index] for index in range(len(files))]
