"""A protocol's pictures at the size at which they are shown."""

import io
from functools import cache

from PIL import Image, ImageOps

from cuesearch_shared.protocol.pictures import Picture


@cache
def fit_picture(picture: Picture, width: int, height: int) -> Image.Image:
    """Return a picture in RGBA: upright, whole, undistorted and as large as fits the width and height.

    A large file takes many frames to decode, so the window asks for each before the first trial.
    """
    with Image.open(io.BytesIO(picture.data)) as stored:
        ample_side = 2 * max(width, height)
        stored.draft(None, (ample_side, ample_side))  # a JPEG is then decoded at a fraction of its size
        image = ImageOps.exif_transpose(stored)
    if image.mode == "I;16":  # `convert` would cut 16-bit greys off at 255
        image = image.point(lambda grey: grey / 257)
    scale = min(width / image.width, height / image.height)
    size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    return image.convert("RGBA").resize(size, Image.Resampling.LANCZOS)
