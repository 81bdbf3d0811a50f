from typing import Any

class ShardWriter:
    def __init__(
        self,
        folder: bytes,
        format: str,
        size: int,
        samples: int,
        classes: list[bytes],
        overwrite: bool,
        /,
    ) -> None: ...
    def write(self, sample: Any, /) -> None: ...
    def close(self) -> None: ...
