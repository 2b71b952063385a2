"""Pictures, to and from the raw pixels that are written to the drive."""

import io
import math
import warnings
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont, ImageOps

from dshield.errors import UsageError

Size = tuple[int, int]  # width and height
LARGEST = (1920, 1080)
_DEFAULT_SIZE = (256, 192)


class Picture(NamedTuple):
    size: Size
    pixels: bytes  # red, green and blue, row by row

    def png(self) -> bytes:
        file = io.BytesIO()
        Image.frombytes("RGB", self.size, self.pixels).save(file, "PNG", compress_level=1)
        return file.getvalue()

    def thumbnail(self, size: Size) -> bytes:
        """Scale by sampling, since averaging would turn noise into flat grey."""
        image = Image.frombytes("RGB", self.size, self.pixels)
        return image.resize(size, Image.Resampling.NEAREST).tobytes()


def fitted(size: Size, frame: Size) -> Size:
    """Return the largest size of that shape within `frame`."""
    scale = min(frame[0] / size[0], frame[1] / size[1])
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def load(path: Path, frame: Size = LARGEST) -> Picture:
    """Return a user's picture, scaled down if it does not fit into `frame`."""
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("error", Image.DecompressionBombWarning)
        try:
            image = Image.open(file, formats=("PNG", "JPEG", "GIF", "BMP", "WEBP", "PPM"))
            image.draft("RGB", (max(frame), max(frame)))
            upright = _in_8_bits(ImageOps.exif_transpose(image)).convert("RGBA")
        except (Image.DecompressionBombWarning, Image.DecompressionBombError):
            raise UsageError(f"{path}: the picture is too large", "Scale it down.") from None
        except (OSError, ValueError, SyntaxError):
            raise UsageError(
                f"{path}: not a picture, or a damaged one", "Give a PNG, JPEG, GIF, BMP or WebP."
            ) from None
    size = min(upright.size, fitted(upright.size, frame))
    on_white = Image.alpha_composite(Image.new("RGBA", size, "white"), upright.resize(size))
    return Picture(size, on_white.convert("RGB").tobytes())


def _in_8_bits(image: Image.Image) -> Image.Image:
    """Pillow clips 16-bit grey at 255, where it scales colour."""
    if not image.mode.startswith("I"):
        return image
    return image.convert("I").point(lambda level: level / 257).convert("L")


def draw_default() -> Picture:
    """Return a treasure map."""
    image = Image.new("RGB", _DEFAULT_SIZE, "#2f7fb5")
    draw = ImageDraw.Draw(image)
    angles = [step * math.tau / 90 for step in range(90)]
    radii = [1 + 0.14 * math.sin(3 * a) + 0.09 * math.cos(5 * a) for a in angles]
    for scale, colour in ((1.0, "#f0dca0"), (0.78, "#6aa84f")):
        coast = [
            (128 + 96 * scale * r * math.cos(a), 114 + 58 * scale * r * math.sin(a))
            for a, r in zip(angles, radii, strict=True)
        ]
        draw.polygon(coast, fill=colour)
    for x in range(66, 156, 11):
        draw.circle((x, 118 + 14 * math.sin(x / 17)), 2, fill="#4a2f14")
    draw.line((160, 98, 182, 120), fill="#c0271d", width=7)
    draw.line((160, 120, 182, 98), fill="#c0271d", width=7)
    draw.text((128, 24), "TOP SECRET", fill="white", font=ImageFont.load_default(32), anchor="mm")
    return Picture(image.size, image.tobytes())
