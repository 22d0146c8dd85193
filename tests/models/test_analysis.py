"""What the default encoder adds to a segmentation: the no-clothes decision, categories, departments and crops."""

import numpy as np
import pytest
from PIL import Image

from models.analysis import MIN_CROP_SIDE, AnalysisBuilder, AnalysisInput
from models.decoding import decode_image
from models.geometry import FULL_IMAGE_BOX, Box
from models.inference.checkpoints import SIGLIP_MODEL
from models.inference.runtime import InferenceRuntime
from models.pipeline import GarmentAnalyser
from models.segmentation.classification import EmbeddingClassifier
from models.serialization import deserialize_garment, serialize_garment
from models.taxonomy import Category, Department, Region
from models.transforms import compute_context_box, letterbox_image
from search.settings import Settings
from tests.support.images import encode_image, render_product_image


@pytest.fixture(scope="module")
def analyse_file():
    analyser = GarmentAnalyser(InferenceRuntime(Settings().model_cache), SIGLIP_MODEL)
    return lambda data, **fields: analyser.analyse_images([AnalysisInput(decode_image(data), **fields)])[0]


def test_groceries_are_no_clothes(analyse_file, data_directory):
    photos = [path.read_bytes() for path in sorted((data_directory / "negatives").iterdir())[100::25]]
    for photo in photos:
        analysis = analyse_file(photo)
        assert [(garment.region, garment.box) for garment in analysis.garments] == [(None, FULL_IMAGE_BOX)]
        assert not analysis.segmentation.region_map.any()


def test_encoder_corrects_the_category_of_a_stored_segmentation(analyse_file):
    image = render_product_image("orange-bag")
    segmentation = analyse_file(image).segmentation
    misclassified = segmentation.reclassify_instance(segmentation.get_instances()[0], Category.SKIRT)
    analysis = analyse_file(image, segmentation=misclassified, is_product_image=True)
    assert analysis.selected_garment.region == Region.BAG
    assert analysis.segmentation is misclassified


def test_department_is_predicted_for_a_product_and_never_for_a_photo(analyse_file, data_directory):
    image = (data_directory / "shop" / "catalogue" / "mh01-black.jpg").read_bytes()
    product = analyse_file(image, is_product_image=True).selected_garment
    assert deserialize_garment(serialize_garment(product)).department == Department.MEN
    photo_garment = analyse_file(image).selected_garment
    assert (photo_garment.department, photo_garment.is_in_street) == (None, False)


def test_only_a_shoppers_photo_is_centred_as_a_street_photo(analyse_file, data_directory):
    photo = (data_directory / "street" / "photos" / "2067.jpg").read_bytes()
    assert deserialize_garment(serialize_garment(analyse_file(photo).selected_garment)).is_in_street
    assert not analyse_file(photo, is_product_image=True).selected_garment.is_in_street


def test_small_boxes_are_cropped_from_the_full_resolution(analyse_file):
    photo = Image.new("RGB", (3200, 2400), "white")
    boxes_by_colour = {(255, 0, 0): Box(0.1, 0.1, 0.15, 0.15), (0, 0, 255): Box(0.7, 0.8, 0.8, 0.9)}
    for colour, box in boxes_by_colour.items():
        photo.paste(colour, tuple(round(edge) for edge in np.multiply(box, photo.size * 2)))
    data = encode_image(photo, "PNG")
    analysis = analyse_file(render_product_image("red-dress"))
    builder = AnalysisBuilder(
        AnalysisInput(decode_image(data), data=data), analysis.segmentation, EmbeddingClassifier(None), None
    )
    for colour, crop in zip(boxes_by_colour, builder.crop_images(list(boxes_by_colour.values())), strict=True):
        assert max(crop.shape) >= MIN_CROP_SIDE
        np.testing.assert_allclose(crop.mean((0, 1)), colour, atol=15)


def test_context_box_contains_the_box_and_is_square_unless_clipped():
    rng = np.random.default_rng(0)
    for _ in range(200):
        shape = tuple(rng.integers(1, 2000, 2))
        box = Box(*np.sort(rng.random((2, 2)), axis=0).ravel())
        context = compute_context_box(box, shape)
        assert context.compute_iou(box) == pytest.approx(box.area / context.area)
        if min(context) > 0 and max(context) < 1:
            assert context.width * shape[1] == pytest.approx(context.height * shape[0])


@pytest.mark.parametrize(("shape", "expected_pixel_count"), [((40, 10), 20 * 5), ((1, 3000), 20), ((2, 2), 20 * 20)])
def test_letterbox_keeps_the_aspect_ratio(shape, expected_pixel_count):
    square = letterbox_image(np.zeros((*shape, 3), np.uint8), 20)
    assert square.shape == (20, 20, 3)
    assert np.count_nonzero(square[..., 0] == 0) == expected_pixel_count
