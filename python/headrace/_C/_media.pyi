from ._base import Transform
from ._pipes import Pipe
from ._tensor import Tensor

class ImageOptions:
    def __init__(
        self, mode: int, apply_exif_orientation: bool, allow_truncated: bool, fast: bool, /
    ) -> None: ...
    @property
    def is_lazy(self) -> bool: ...

def decode(
    pipe: Pipe,
    image: ImageOptions,
    fields: dict[str, ImageOptions],
    sample_rate: int,
    mono: bool,
    only: list[str],
    pickles: list[str],
    unpickle: Transform,
    /,
) -> Pipe: ...
def set_seek_memory(size: int, /) -> int: ...
def seek_memory_used() -> int: ...
def decode_image(data: object, name: bytes, options: ImageOptions, /) -> Tensor: ...
def decode_audio(
    data: object, name: bytes, sample_rate: int, mono: bool, /
) -> tuple[Tensor, int]: ...
