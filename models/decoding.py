"""Image decoding: from untrusted bytes to an upright, downscaled sRGB array, within memory and time limits."""

import io
import math
import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import AvifImagePlugin, ExifTags, Image, ImageCms, Jpeg2KImagePlugin, JpegImagePlugin, UnidentifiedImageError

from models.arrays import RgbImage
from models.cpus import count_usable_cpus
from models.errors import ImageError, ImageTooLargeError
from models.geometry import FULL_IMAGE_BOX, Box

with suppress(ImportError):
    from pillow_heif import register_heif_opener

    register_heif_opener(decode_threads=count_usable_cpus())

MAX_FILE_BYTES = 64 * 2**20
MAX_PIXELS = 260_000_000
"""Above the 200 megapixels of the largest phone cameras."""
MAX_NON_JPEG_PIXELS = 70_000_000
"""Lower, because any other format may have to be decoded at full resolution."""
MAX_SIDE = 2**16
MAX_COEFFICIENT_BYTES = 650_000_000
"""A progressive JPEG buffers all of its DCT coefficients. This is enough for a phone's 200 megapixels."""
MAX_SCANS = 256
"""Encoders write about ten. A scan may be a few bytes long, yet costs a pass over the whole image."""
LARGE_IMAGE_PIXELS = 25_000_000
"""Fully buffered images above this size are decoded one at a time, to bound the peak memory."""
MIN_DECODED_SIDE = 640
"""An image is downscaled by the largest integer factor that leaves its longer side at least this long."""

# An allowlist, because Pillow would otherwise pass PostScript to an external program.
ALLOWED_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "GIF", "TIFF", "BMP", "JPEG2000", "PSD", "PPM", "QOI", "TGA")

_CORRUPT_IMAGE_MESSAGE = "The image is truncated or damaged. Save or send it again."
_JPEG_START_OF_SCAN = b"\xff\xda"
_BYTES_PER_COEFFICIENT = 2
_SRGB_PROFILE = ImageCms.createProfile("sRGB")
_DEFAULT_ORIENTATION = 1
_AXIS_SWAPPING_ORIENTATIONS = (5, 6, 7, 8)
_X_REVERSING_ORIENTATIONS = (2, 3, 6, 7)
_Y_REVERSING_ORIENTATIONS = (3, 4, 7, 8)
_TRANSPOSE_BY_ORIENTATION = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

# Pillow's default limit would reject a 200-megapixel photo. `_check_decoding_cost` applies ours to the header.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS
warnings.filterwarnings("ignore", module=r"PIL\.")
Image.init()
AvifImagePlugin.DEFAULT_MAX_THREADS = count_usable_cpus()
# libjpeg's own memory limit covers multi-scan files that aren't marked as progressive.
os.environ.setdefault("JPEGMEM", f"{MAX_COEFFICIENT_BYTES // 10**6 + 50}M")
_large_image_lock = threading.Lock()


class DecodedImage(NamedTuple):
    image: RgbImage
    original_size: tuple[int, int]
    """The upright width and height before downscaling."""


def read_image_file(path: Path) -> bytes:
    """Return the file's contents, reading no more than is needed to enforce `MAX_FILE_BYTES`."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise ImageError(f"The file can't be read: {error.strerror}.") from error
    check_file_size(len(data))
    return data


def check_file_size(size_bytes: int) -> None:
    if size_bytes > MAX_FILE_BYTES:
        raise ImageTooLargeError(f"The file is larger than {MAX_FILE_BYTES >> 20} MB. Use a smaller copy.")


def check_image_header(data: bytes) -> None:
    """Raise `ImageError` unless `data` starts like a supported image, without decoding its pixels."""
    with _open_image(data):
        pass


def check_image(data: bytes) -> None:
    """Raise `ImageError` unless `data` decodes. A baseline JPEG is decoded at its smallest scale, which is faster."""
    with _open_image(data) as image:
        if not _is_fully_buffered(image):
            _check_decoding_cost(image, data)
            image.draft("L", (1, 1))
            image.load()
            return
    decode_image(data)


def decode_image(data: bytes) -> RgbImage:
    """Decode the first frame, applying its EXIF orientation and ICC profile and compositing it onto white."""
    return decode_image_with_size(data).image


def decode_image_with_size(data: bytes) -> DecodedImage:
    """Decode like `decode_image`, and also return the size before downscaling."""
    return _decode_within_limits(data, FULL_IMAGE_BOX, MIN_DECODED_SIDE)


def decode_region(data: bytes, box: Box, min_side: int) -> RgbImage:
    """Decode `box` of the upright image like `decode_image`, but downscale its longer side to no less than `min_side`.

    A smaller region is never enlarged. Every format's decoder reads the whole file, however small `box` is.
    """
    return _decode_within_limits(data, box, min_side).image


def _decode_within_limits(data: bytes, box: Box, min_side: int) -> DecodedImage:
    with _open_image(data) as image:
        _check_decoding_cost(image, data)
        is_large = _is_fully_buffered(image) and image.width * image.height > LARGE_IMAGE_PIXELS
        with _large_image_lock if is_large else nullcontext():
            try:
                return _decode_pixels(image, data, box, min_side)
            finally:
                image.close()  # Frees the memory before the lock is released.


@contextmanager
def _open_image(data: bytes) -> Iterator[Image.Image]:
    """Open `data`, and translate every failure, including those in the block, into `ImageError`."""
    check_file_size(len(data))
    try:
        with Image.open(io.BytesIO(data), formats=[name for name in ALLOWED_FORMATS if name in Image.OPEN]) as image:
            yield image
    except ImageError:
        raise
    except UnidentifiedImageError as error:
        raise ImageError(_describe_unidentified_file(data)) from error
    except Image.DecompressionBombError as error:
        raise _create_pixel_limit_error(MAX_PIXELS) from error
    except Exception as error:  # Pillow's decoders raise many unrelated exception types.
        raise ImageError(_CORRUPT_IMAGE_MESSAGE) from error


def _is_fully_buffered(image: Image.Image) -> bool:
    """Only a baseline JPEG can be downscaled without being held in memory at full resolution."""
    return not isinstance(image, JpegImagePlugin.JpegImageFile) or "progressive" in image.info


def _check_decoding_cost(image: Image.Image, data: bytes) -> None:
    """Reject decompression bombs: a file of a few hundred bytes can cost gigabytes and minutes."""
    max_pixels = MAX_NON_JPEG_PIXELS
    if isinstance(image, JpegImagePlugin.JpegImageFile):
        max_pixels = MAX_PIXELS
        if "progressive" in image.info:
            sampling_factors = [horizontal * vertical for _, horizontal, vertical, _ in image.layer]
            max_buffered_pixels = (
                MAX_COEFFICIENT_BYTES * max(sampling_factors) // (_BYTES_PER_COEFFICIENT * sum(sampling_factors))
            )
            max_pixels = min(max_pixels, max_buffered_pixels)
            if data.count(_JPEG_START_OF_SCAN) > MAX_SCANS:
                raise ImageTooLargeError(f"The JPEG has more than {MAX_SCANS} scans. Save it again.")
    if image.width * image.height > max_pixels:
        raise _create_pixel_limit_error(max_pixels)
    if max(image.size) > MAX_SIDE:
        raise ImageTooLargeError(f"The image is more than {MAX_SIDE:,} pixels long. Use a smaller copy.")


def _decode_pixels(image: Image.Image, data: bytes, box: Box, min_side: int) -> DecodedImage:
    is_scalable = image.format in ("JPEG", "MPO", "JPEG2000")
    if not is_scalable:
        image.load()  # Pillow applies a TIFF's orientation while loading, and a PNG's EXIF may follow its pixels.
    width, height = image.size
    orientation = _read_orientation(image)
    stored_box = _convert_to_stored_coordinates(box, orientation)
    if is_scalable:
        factor = _compute_downscale_factor((stored_box.width * width, stored_box.height * height), min_side)
        image = _decode_scaled(image, data, factor)
    icc_profile = image.info.get("icc_profile")
    if stored_box != FULL_IMAGE_BOX:  # Cropping copies the pixels.
        rows, columns = stored_box.to_slices((image.height, image.width))
        image = image.crop((columns.start, rows.start, columns.stop, rows.stop))

    downscaled = _convert_to_8_bit(image, min_side)
    remaining_factor = _compute_downscale_factor(downscaled.size, min_side)
    if remaining_factor > 1:
        downscaled = downscaled.reduce(remaining_factor)
    rgb = _convert_to_srgb(downscaled, icc_profile)
    if downscaled.has_transparency_data:
        rgb = Image.composite(rgb, Image.new("RGB", rgb.size, "white"), downscaled.getchannel("A"))
    if orientation in _TRANSPOSE_BY_ORIENTATION:
        rgb = rgb.transpose(_TRANSPOSE_BY_ORIENTATION[orientation])
    original_size = (height, width) if orientation in _AXIS_SWAPPING_ORIENTATIONS else (width, height)
    return DecodedImage(np.asarray(rgb), original_size)


def _convert_to_stored_coordinates(box: Box, orientation: int) -> Box:
    """Convert a box of the upright image into the same box before the EXIF `orientation` is applied."""
    left, top, right, bottom = box
    if orientation in _X_REVERSING_ORIENTATIONS:
        left, right = 1 - right, 1 - left
    if orientation in _Y_REVERSING_ORIENTATIONS:
        top, bottom = 1 - bottom, 1 - top
    if orientation in _AXIS_SWAPPING_ORIENTATIONS:
        return Box(top, left, bottom, right)
    return Box(left, top, right, bottom)


def _compute_downscale_factor(size: tuple[float, float], min_side: int) -> int:
    return max(1, int(max(size) // min_side))


def _decode_scaled(image: Image.Image, data: bytes, factor: int) -> Image.Image:
    """Decode a JPEG or JPEG 2000, downscaled by a power of two up to `factor`.

    `factor` is raised until the result fits in `LARGE_IMAGE_PIXELS`, so that a small region can't cost a gigabyte.
    """
    min_level = math.ceil(math.log(image.width * image.height / LARGE_IMAGE_PIXELS, 4))
    factor = max(factor, 1 << max(min_level, 0))
    if image.format == "JPEG2000":
        image = _decode_reduced_jpeg2000(image, data, factor)
    else:
        image.draft(None, (max(1, image.width // factor), max(1, image.height // factor)))
    image.load()
    return image


def _decode_reduced_jpeg2000(image: Image.Image, data: bytes, factor: int) -> Image.Image:
    """Decode the lowest usable resolution level, or else return `image`.

    JPEG 2000 takes 24 bytes per pixel to decode, but nearly every file has several levels, each half the last's size.
    """
    for level in reversed(range(1, factor.bit_length())):
        # This fails if the file has too few levels, or if Pillow rounds the size down and its decoder rounds it up.
        with suppress(OSError), Jpeg2KImagePlugin.Jpeg2KImageFile(io.BytesIO(data)) as reduced:
            reduced.reduce = level
            return reduced.copy()
    if image.width * image.height > LARGE_IMAGE_PIXELS:
        raise ImageTooLargeError(
            f"The JPEG 2000 has more than {LARGE_IMAGE_PIXELS // 10**6} megapixels, "
            "and no lower resolution that can be read. Save it as a JPEG."
        )
    return image


def _read_orientation(image: Image.Image) -> int:
    with suppress(Exception):  # Corrupt metadata doesn't invalidate the pixels.
        return int(image.getexif().get(ExifTags.Base.Orientation, _DEFAULT_ORIENTATION))
    return _DEFAULT_ORIENTATION


def _convert_to_8_bit(image: Image.Image, min_side: int) -> Image.Image:
    """Convert to one of the modes L, LA, RGB, RGBA and CMYK."""
    if image.mode.startswith(("I", "F")):
        return _rescale_high_bit_depth(image, min_side)
    if image.mode in ("L", "LA", "RGB", "RGBA", "CMYK") and "transparency" not in image.info:
        return image
    return image.convert("RGBA" if image.has_transparency_data else "RGB")


def _rescale_high_bit_depth(image: Image.Image, min_side: int) -> Image.Image:
    """Downscale integer or floating-point greyscale and convert it to mode L, inferring the white level.

    Pillow's own conversion clips at 255, which turns nearly every pixel white.
    """
    values = np.asarray(image.convert("F").reduce(_compute_downscale_factor(image.size, min_side)))
    white_levels = (1, 255, 2**16 - 1) if image.mode == "F" else (2**16 - 1, 2**31 - 1)
    max_value = np.nanmax(values)
    white_level = next((level for level in white_levels if max_value <= 1.5 * level), white_levels[-1])
    rescaled = np.nan_to_num(values * np.float32(255 / white_level)).clip(0, 255)
    return Image.fromarray((rescaled + 0.5).astype(np.uint8))


def _convert_to_srgb(image: Image.Image, icc_profile: bytes | None) -> Image.Image:
    if image.mode == "RGB" and not icc_profile:
        return image
    opaque = image.convert(image.mode.removesuffix("A"))
    if icc_profile:
        with suppress(ImageCms.PyCMSError, OSError):  # With an invalid profile, the values are assumed to be sRGB.
            converted = ImageCms.profileToProfile(opaque, io.BytesIO(icc_profile), _SRGB_PROFILE, outputMode="RGB")
            return converted or opaque
    return opaque.convert("RGB")


def _create_pixel_limit_error(max_pixels: int) -> ImageTooLargeError:
    return ImageTooLargeError(f"The image has more than {max_pixels // 10**6} megapixels. Use a smaller copy.")


def _describe_unidentified_file(data: bytes) -> str:
    """Return an error message based on the file's magic number."""
    prefix = data[:256].lstrip().lower()
    if not data:
        return "The file is empty. Choose a photo."
    if prefix.startswith(b"%pdf"):
        return "This is a PDF, not an image. Choose a photo, or a screenshot of the page."
    if prefix.startswith(b"<"):
        return "This is a web page or an SVG drawing, not an image. Choose a photo."
    if data[4:11] in (b"ftyphei", b"ftypmif") and "HEIF" not in Image.OPEN:
        return "This is a HEIC photo, which needs the package pillow-heif. Install that, or use a JPEG."
    if data.startswith((b"\xff\xd8\xff", b"\x89PNG", b"GIF8")):
        return _CORRUPT_IMAGE_MESSAGE
    return "This is not an image. Choose a JPEG, PNG, WebP, HEIC, AVIF, GIF or TIFF."
