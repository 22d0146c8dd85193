"""The whole analysis pipeline, with the real networks."""

import numpy as np
import pytest
from PIL import Image, ImageOps

from indexer.demo.synthetic.rendering import render_cutout
from models.analysis import AnalysisInput
from models.decoding import decode_image
from models.errors import GarmentIndexError
from models.geometry import FULL_IMAGE_BOX, Box
from models.inference.checkpoints import SIGLIP_MODEL
from models.inference.runtime import InferenceRuntime
from models.pipeline import GarmentAnalyser
from models.pose import LEG_KEYPOINTS, Keypoint
from models.selection import GarmentSelector
from models.serialization import deserialize_segmentation, serialize_segmentation
from models.taxonomy import HEM_LENGTHS, SLEEVE_LENGTHS, Region
from search.settings import Settings
from tests.support.images import DESIGNS, open_image, render_product_image, render_query_photo


def analyse_image(analyser, image, **selector_fields):
    (analysis,) = analyser.analyse_images([AnalysisInput(np.asarray(image), GarmentSelector(**selector_fields))])
    return analysis


def open_product_image(name):
    return open_image(render_product_image(name))


def stack_horizontally(*images):
    return np.hstack([np.asarray(image) for image in images])


def test_fingerprint_is_stable(analyser):
    """A change makes every site re-analyse its catalogue."""
    expected = "parser-5@cc92ee2f27b0 analysis-2@f2e02ceddc64 features-1 facebook/dinov2-small@ed25f3a31f01"
    assert analyser.fingerprint == expected


@pytest.mark.parametrize("name", DESIGNS)
def test_garment_is_detected_in_product_image_and_query_photo(analyser, name):
    design = DESIGNS[name]
    (product_garment,) = analyse_image(analyser, open_product_image(name)).garments
    query_garment = analyse_image(analyser, open_image(render_query_photo(name))).garments[0]
    expected_box = Box.from_mask(np.asarray(render_cutout(design))[..., 3] > 127)
    assert product_garment.region.label == query_garment.region.label == design.region
    assert product_garment.colours[0].name == design.colour
    assert product_garment.pose is query_garment.pose is None
    assert product_garment.box.compute_iou(expected_box) > 0.8


@pytest.mark.parametrize(("encoder_name", "min_correct_count"), [(None, 10), (SIGLIP_MODEL, 11)])
def test_categories_are_predicted(encoder_name, min_correct_count):
    analyser = GarmentAnalyser(InferenceRuntime(Settings().model_cache), encoder_name)
    garments = {name: analyse_image(analyser, open_product_image(name)).selected_garment for name in DESIGNS}
    correct_count = sum(garment.attributes.category == DESIGNS[name].garment_type for name, garment in garments.items())
    assert correct_count >= min_correct_count


@pytest.mark.parametrize("size", [(400, 300), (1, 1), (3000, 2), (2, 3000)])
def test_whole_image_is_used_when_no_garment_is_detected(analyser, size):
    (garment,) = analyse_image(analyser, Image.new("RGB", size, (200, 30, 40))).garments
    assert (garment.region, garment.box, garment.colours[0].name) == (None, FULL_IMAGE_BOX, "red")


def test_off_centre_garment_is_detected_in_a_screenshot(analyser):
    screenshot = Image.new("RGB", (1170, 2532), "white")
    screenshot.paste("#222", (0, 0, 1170, 180))
    screenshot.paste(open_image(render_query_photo("red-dress")).resize((640, 800)), (500, 1500))
    garment = analyse_image(analyser, screenshot).selected_garment
    assert garment.region == Region.DRESS
    assert garment.box.left > 500 / 1170
    assert garment.box.top > 1500 / 2532


@pytest.mark.parametrize("axis", [0, 1], ids=["stacked", "side by side"])
def test_two_dresses_are_separate_instances(analyser, axis):
    image = np.concatenate([open_product_image("red-dress"), open_product_image("blue-dress")], axis)
    first, second = sorted(analyse_image(analyser, image).garments, key=lambda garment: sum(garment.box))
    assert (first.description, second.description) == ("red dress", "blue dress")


def test_garments_of_two_people_are_separate_instances(analyser, data_directory):
    people = [
        Image.open(data_directory / "street" / "photos" / name).resize((384, 576)).crop((60, 0, 324, 576))
        for name in ("0002.jpg", "0005.jpg")
    ]
    garments = analyse_image(analyser, stack_horizontally(*people)).garments
    left_regions = [garment.region for garment in garments if garment.box.right < 0.53]
    right_regions = [garment.region for garment in garments if garment.box.left > 0.47]
    assert len(left_regions) + len(right_regions) == len(garments)
    assert Region.SHOES in set(left_regions) & set(right_regions)


@pytest.mark.parametrize(
    ("selector_fields", "expected_description"),
    [
        ({"region": Region.TROUSERS}, "black trousers"),
        ({"region": Region.TOP}, "green t-shirt"),
        ({"box": Box(0.5, 0, 1, 1)}, "black trousers"),
        ({"box": Box(0.2, 0.4, 0.3, 0.6)}, "green t-shirt"),
        ({"box": Box(0, 0, 0.05, 0.05)}, "white item"),
    ],
)
def test_region_or_box_selects_the_garment(analyser, selector_fields, expected_description):
    image = stack_horizontally(open_product_image("green-tee"), open_product_image("black-trousers"))
    analysis = analyse_image(analyser, image, **selector_fields)
    assert analysis.selected_garment.description == expected_description
    assert sum(garment.features is not None for garment in analysis.garments) == 1


def test_garment_index_out_of_range_is_rejected(analyser):
    with pytest.raises(GarmentIndexError, match="There is no garment 1: the last one is 0"):
        analyse_image(analyser, open_product_image("red-dress"), garment_index=1)


def test_features_are_equal_alone_in_a_batch_and_from_a_stored_segmentation(analyser):
    image = decode_image(render_query_photo("red-dress"))
    landscape_image = np.rot90(decode_image(render_query_photo("green-tee"))).copy()
    reference = analyse_image(analyser, image)
    stored_segmentation = deserialize_segmentation(serialize_segmentation(reference.segmentation))
    _, batched, _, restored = analyser.analyse_images(
        [
            AnalysisInput(landscape_image),
            AnalysisInput(image),
            AnalysisInput(decode_image(render_product_image("beige-coat"))),
            AnalysisInput(image, segmentation=stored_segmentation),
        ]
    )
    expected = reference.selected_garment
    for garment in (batched.selected_garment, restored.selected_garment):
        assert garment.box == expected.box
        assert garment.features.embedding @ expected.features.embedding > 0.999


def test_worn_dress_has_a_pose_and_consistent_attributes_at_any_scale_and_mirrored(analyser, data_directory):
    photo = Image.open(data_directory / "street" / "photos" / "2067.jpg")
    wide_shot = Image.new("RGB", (1600, 1200), "grey")
    wide_shot.paste(photo.resize((240, 360)), (1200, 700))
    variants = (photo, ImageOps.mirror(photo), photo.resize((200, 300)), photo.resize((1536, 2304)), wide_shot)
    dresses = [analyse_image(analyser, variant).selected_garment for variant in variants]

    assert {(dress.attributes.category, dress.attributes.hem_type) for dress in dresses} == {("dress", "a_line")}
    assert np.ptp([SLEEVE_LENGTHS.index(dress.attributes.sleeve_length) for dress in dresses]) <= 1
    assert np.ptp([HEM_LENGTHS.index(dress.attributes.hem_length) for dress in dresses]) <= 1
    nose_to_ankle_ys = dresses[0].pose.keypoints[[Keypoint.NOSE, *LEG_KEYPOINTS[0]], 1]
    assert (np.diff(nose_to_ankle_ys) > 0.1).all()


def test_outfit_of_a_partial_garment_excludes_the_whole_garment(analyser):
    analysis = analyse_image(analyser, open_product_image("red-dress"), box=Box(0, 0.5, 1, 1), include_outfit=True)
    assert [garment.features is not None for garment in analysis.garments] == [False, True]
