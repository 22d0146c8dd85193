import struct
import subprocess
import sys
import zlib
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms

from indexer.demo.synthetic.designs import GarmentDesign
from indexer.demo.synthetic.rendering import render_cutout
from models.analysis import AnalysisInput
from models.decoding import ALLOWED_FORMATS, MAX_FILE_BYTES, decode_image, decode_image_with_size, decode_region
from models.errors import ImageError, ImageTooLargeError
from models.features.colour_names import name_colours
from models.geometry import Box
from tests.support.feeds import corrupt_bytes
from tests.support.images import (
    encode_image,
    encode_with_orientation,
    open_image,
    render_product_image,
    render_query_photo,
)

RED = (200, 30, 40)
REGION_BOX = Box(0.125, 0.5, 0.375, 0.875)


def compute_mean_error(actual, expected):
    return np.abs(np.asarray(actual, float) - np.asarray(expected, float)).mean()


def build_display_p3_profile():
    """Return the sRGB profile with Display P3's primaries. The two share a tone curve."""
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    primaries = {
        b"rXYZ": (0.5151, 0.2412, -0.0011),
        b"gXYZ": (0.292, 0.6922, 0.0419),
        b"bXYZ": (0.1571, 0.0666, 0.7841),
    }
    for tag, xyz in primaries.items():
        (offset,) = struct.unpack_from(">I", profile, profile.index(tag) + 4)
        struct.pack_into(">3i", profile, offset + 8, *(round(value * 65536) for value in xyz))
    return bytes(profile)


def build_png_with_declared_size(side):
    header = b"IHDR" + struct.pack(">II5B", side, side, 8, 2, 0, 0, 0)
    data = encode_image(Image.new("RGB", (1, 1)), "PNG")
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


def build_jpeg2000_with_declared_size(side, **options):
    data = encode_image(Image.new("L", (64, 64)), "JPEG2000", no_jp2=True, **options)
    size = struct.pack(">II", side, side)
    return data[:8] + size + data[16:24] + size + data[32:]


def build_progressive_jpeg(declared_side, extra_scan_count=0):
    data = encode_image(Image.new("RGB", (8, 8)), progressive=True)
    size_offset = data.index(b"\xff\xc2") + 5
    size = struct.pack(">HH", declared_side, declared_side)
    last_scan = data[data.rindex(b"\xff\xda") : -2]
    return data[:size_offset] + size + data[size_offset + 4 : -2] + last_scan * extra_scan_count + data[-2:]


@cache
def encode_thumbnail(image_format):
    return encode_image(open_image(render_product_image("green-tee")).resize((24, 30)), image_format)


@cache
def encode_gradient(size):
    """Return a PNG whose red channel encodes y and whose green channel encodes x."""
    vertical = Image.linear_gradient("L")
    channels = (vertical, vertical.transpose(Image.Transpose.TRANSPOSE), Image.new("L", vertical.size, 128))
    return encode_image(Image.merge("RGB", channels).resize(size), "PNG")


@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied(orientation, image_format):
    photo = render_query_photo("red-dress")
    image, original_size = decode_image_with_size(encode_with_orientation(photo, orientation, image_format))
    assert original_size == (480, 600)
    assert compute_mean_error(image, open_image(photo)) < 3


def test_alpha_channel_is_composited_onto_white(analyser):
    rgba = np.array(render_cutout(GarmentDesign("t-shirt", "red")))
    rgba[rgba[..., 3] == 0] = 0
    image = decode_image(encode_image(Image.fromarray(rgba), "PNG"))
    assert image[0, 0].tolist() == [255, 255, 255]
    (analysis,) = analyser.analyse_images([AnalysisInput(image)])
    assert analysis.selected_garment.colours[0].name == "red"


@pytest.mark.parametrize(("mode", "colour_key"), [("P", 0), ("L", 0), ("RGB", (0, 0, 0))])
def test_colour_key_transparency_is_composited_onto_white(mode, colour_key):
    assert decode_image(encode_image(Image.new(mode, (8, 8)), "PNG", transparency=colour_key)).min() == 255


def test_colour_is_converted_to_srgb_from_any_colour_space():
    srgb_swatch = Image.new("RGB", (64, 64), RED)
    p3_swatch = Image.new("RGB", (64, 64), (184, 49, 49))
    files = [
        encode_image(srgb_swatch),
        encode_image(p3_swatch, icc_profile=build_display_p3_profile()),
        encode_image(srgb_swatch.convert("CMYK")),
        encode_image(srgb_swatch, icc_profile=b"not a profile"),
        encode_image(srgb_swatch.convert("CMYK"), icc_profile=build_display_p3_profile()),
    ]
    for data in files:
        image = decode_image(data)
        assert compute_mean_error(image, RED) < 2.5
        assert name_colours(image.reshape(-1, 3))[0].name == "red"


@pytest.mark.parametrize(
    ("values", "image_format"),
    [
        (np.full((8, 8), 128 * 257, np.uint16), "PNG"),
        (np.full((8, 8), 128 * 257, np.uint16), "TIFF"),
        (np.full((8, 8), 128 * 257, np.int32), "TIFF"),
        (np.full((8, 8), 128 / 255, np.float32), "TIFF"),
        (np.full((8, 8, 2), (128, 255), np.uint8), "PNG"),
    ],
)
def test_mid_grey_is_preserved_at_any_bit_depth(values, image_format):
    assert compute_mean_error(decode_image(encode_image(Image.fromarray(values), image_format)), 128) < 1


def test_lab_tiff_keeps_its_colour():
    lab_image = Image.new("RGB", (8, 8), RED).convert("LAB")
    assert compute_mean_error(decode_image(encode_image(lab_image, "TIFF")), RED) < 2


@pytest.mark.parametrize("image_format", ["HEIF", "AVIF", "WEBP", "BMP", "JPEG2000"])
def test_format_is_detected_from_content(image_format):
    image = open_image(render_product_image("red-dress"))
    assert compute_mean_error(decode_image(encode_image(image, image_format)), image) < 3


@pytest.mark.parametrize("image_format", ["GIF", "WEBP", "PNG", "MPO"])
def test_animation_decodes_to_its_first_frame(image_format):
    first_frame, second_frame = (Image.new("RGB", (32, 32), colour) for colour in (RED, "blue"))
    data = encode_image(first_frame, image_format, save_all=True, append_images=[second_frame])
    assert compute_mean_error(decode_image(data), RED) < 3


@pytest.mark.parametrize(
    ("image_format", "orientation"),
    [*(("JPEG", orientation) for orientation in range(1, 9)), ("PNG", 7), ("TIFF", 6), ("WEBP", 8), ("AVIF", 6)],
)
def test_region_is_a_box_of_the_upright_image(image_format, orientation):
    upright = encode_gradient((64, 96))
    region = decode_region(encode_with_orientation(upright, orientation, image_format), REGION_BOX, min_side=224)
    assert compute_mean_error(region, decode_image(upright)[48:84, 8:24]) < 2


@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "JPEG2000", "HEIF"])
@pytest.mark.parametrize("min_side", [9, 19, 99])
def test_region_is_downscaled_to_no_less_than_min_side(image_format, min_side):
    upright = open_image(encode_gradient((64, 96)))
    region = decode_region(encode_image(upright, image_format), REGION_BOX, min_side)
    assert min(min_side, 36) <= region.shape[0] < 2 * min_side
    assert compute_mean_error(region, upright.resize(region.shape[1::-1], box=(8, 48, 24, 84))) < 4


def test_region_keeps_detail_that_decode_image_loses():
    stripes = np.tile(np.uint8([0, 255]), (16, 1280))
    data = encode_image(Image.fromarray(stripes))
    assert decode_image(data).std() < 5
    assert decode_region(data, Box(0.5, 0, 0.55, 1), min_side=224).std() > 120


@pytest.mark.parametrize(
    ("image", "image_format", "options", "expected_colour"),
    [
        (Image.new("RGB", (8, 8), (184, 49, 49)), "JPEG", {"icc_profile": build_display_p3_profile()}, RED),
        (Image.new("RGB", (8, 8), RED).convert("CMYK"), "JPEG", {}, RED),
        (Image.new("RGBA", (8, 8)), "PNG", {}, 255),
        (Image.new("P", (8, 8)), "PNG", {"transparency": 0}, 255),
        (Image.new("I;16", (8, 8), 128 * 257), "PNG", {}, 128),
    ],
)
def test_region_is_converted_to_opaque_srgb(image, image_format, options, expected_colour):
    region = decode_region(encode_image(image, image_format, **options), REGION_BOX, min_side=224)
    assert compute_mean_error(region, expected_colour) < 2.5


def test_empty_region_decodes_to_one_pixel():
    assert decode_region(encode_thumbnail("JPEG"), Box(1, 1, 1, 1), min_side=224).shape == (1, 1, 3)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_200_megapixel_jpeg_is_downscaled_while_decoding(tmp_path):
    path = tmp_path / "large.jpg"
    Image.new("RGB", (16320, 12240), RED).save(path)
    program = (
        "import sys; from models.decoding import Box, decode_image, decode_region;"
        "data = open(sys.argv[1], 'rb').read();"
        "shape = decode_image(data).shape;"
        "decode_region(data, Box(0, 0, 0.01, 0.01), min_side=224);"
        "print(max(shape), open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    longer_side, peak_memory_kb = map(int, subprocess.check_output([sys.executable, "-c", program, path]).split())
    assert 640 <= longer_side < 1280
    assert peak_memory_kb < 200_000


@pytest.mark.parametrize(("size", "level_count"), [((2560, 64), 6), ((2561, 65), 6), ((2560, 64), 2), ((2560, 64), 1)])
def test_jpeg2000_decodes_equally_from_any_resolution_level(size, level_count):
    original = Image.radial_gradient("L").resize(size).convert("RGB")
    image, original_size = decode_image_with_size(encode_image(original, "JPEG2000", num_resolutions=level_count))
    assert (original_size, image.shape[1] // 10) == (size, 64)
    assert compute_mean_error(image, original.resize(image.shape[1::-1])) < 10


def test_large_jpeg2000_is_decoded_at_a_lower_resolution_level():
    assert decode_image(build_jpeg2000_with_declared_size(6_000)).shape == (750, 750, 3)


@pytest.mark.parametrize(
    ("build_file", "error_class", "message_pattern"),
    [
        (lambda: b"", ImageError, "empty"),
        (lambda: b"%PDF-1.7\n", ImageError, "PDF"),
        (lambda: b"<!doctype html><p>Not found", ImageError, "web page"),
        (lambda: b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", ImageError, "not an image"),
        (lambda: render_product_image("red-dress")[:5000], ImageError, "truncated"),
        (lambda: render_product_image("red-dress")[:100], ImageError, "truncated"),
        (lambda: build_png_with_declared_size(9_000), ImageTooLargeError, "megapixels"),
        (lambda: build_png_with_declared_size(100_000), ImageTooLargeError, "megapixels"),
        (lambda: build_jpeg2000_with_declared_size(6_000, num_resolutions=1), ImageTooLargeError, "25 megapixels"),
        (lambda: build_progressive_jpeg(16_000), ImageTooLargeError, "216 megapixels"),
        (lambda: build_progressive_jpeg(8, extra_scan_count=300), ImageTooLargeError, "256 scans"),
        (lambda: encode_image(Image.new("L", (1, 70_000)), "PNG"), ImageTooLargeError, "pixels long"),
        (lambda: bytes(MAX_FILE_BYTES + 1), ImageTooLargeError, "64 MB"),
    ],
)
def test_undecodable_file_raises_an_error_that_names_the_cause(build_file, error_class, message_pattern):
    with pytest.raises(error_class, match=message_pattern):
        decode_image(build_file())


def test_region_of_a_decompression_bomb_is_rejected():
    with pytest.raises(ImageTooLargeError, match="megapixels"):
        decode_region(build_png_with_declared_size(9_000), REGION_BOX, min_side=224)


@given(st.sampled_from([name for name in ALLOWED_FORMATS if name in Image.SAVE]), st.data())
def test_corrupt_file_decodes_or_raises_image_error(image_format, data):
    try:
        image = decode_image(data.draw(corrupt_bytes(encode_thumbnail(image_format))))
    except ImageError:
        return
    assert (image.dtype, image.shape[2]) == (np.uint8, 3)


def test_files_from_real_cameras_and_editors_decode_upright(data_directory):
    images = {path.name: decode_image(path.read_bytes()) for path in (data_directory / "formats").iterdir()}
    assert all(image.std() > 5 for name, image in images.items() if name != "p3.png")
    for orientation in (3, 5, 6, 8):
        assert compute_mean_error(images[f"Portrait_{orientation}.jpg"], images["Portrait_1.jpg"]) < 5
    assert compute_mean_error(images["kimono.rotate90.avif"], images["kimono.avif"]) < 5
