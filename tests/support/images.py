"""Generated images, and running transforms on encoded ones."""

import io

import numpy as np
from PIL import Image

from headrace import _C
from headrace.transforms._lowering import native_transform


def picture(height, width, mode="RGB", seed=0):
    """Ramps under noise, with enough contrast to make a filter overshoot."""
    rng = np.random.default_rng(seed)
    y, x, channel = np.indices((height, width, 4))
    pixels = (x * (channel + 1) + 2 * y + rng.integers(0, 90, x.shape)).astype(np.uint8)
    if mode in ("RGBA", "LA"):
        return Image.fromarray(pixels).convert(mode)
    if mode == "I;16":
        return Image.fromarray(pixels[..., 0].astype(np.uint16) * 100)
    return Image.fromarray(pixels[..., :3]).convert(mode)


def encode(image, format="JPEG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def pillow_rgb(data):
    """Without its metadata, which Pillow would compare too."""
    image = Image.open(io.BytesIO(data)).convert("RGB")
    image.info.clear()
    return image


def run(transform, data, *, name="sample.jpg", seed=0, pil=False):
    """What a dataset with this transform gives for a file of these bytes."""
    native = native_transform(transform, pil=pil)
    return _C.call_transform(native, _C.lazy_image(data, name), seed)


def hwc(tensor):
    return np.asarray(tensor).transpose(1, 2, 0)
