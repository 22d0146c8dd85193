from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from indexer.demo.synthetic.designs import GARMENT_TYPES, GarmentDesign, generate_designs
from indexer.demo.synthetic.fabric import PALETTE
from indexer.demo.synthetic.rendering import render_cutout, render_query_photo, render_studio_image

DESIGN_PER_TEMPLATE = [
    GarmentDesign(name, "red", seed=seed)
    for name, garment_type in GARMENT_TYPES.items()
    for seed in range(len(garment_type.templates))
]


@pytest.mark.parametrize("design", DESIGN_PER_TEMPLATE, ids=lambda design: design.name)
def test_cutout_fits_the_image_and_has_its_colour(design):
    rgba = np.asarray(render_cutout(design))
    alpha = rgba[..., 3]
    assert rgba.shape == (600, 480, 4)
    assert alpha.sum() == alpha[16:-16, 16:-16].sum()
    assert (alpha == 255).mean() > 0.12
    assert np.allclose(np.median(rgba[alpha == 255, :3], axis=0), PALETTE["red"], atol=35)


@pytest.mark.parametrize("seed", range(8))
def test_dress_has_no_gap_between_bodice_and_sleeves(seed):
    shoulder_mask = np.asarray(render_cutout(GarmentDesign("dress", "navy", seed=seed)))[:150, :, 3] > 127
    assert (ndimage.binary_fill_holes(shoulder_mask) & ~shoulder_mask).sum() < 10


def test_silhouette_depends_on_seed_but_not_on_colour():
    design = GarmentDesign("shirt", "blue", "checked", seed=4)
    blue = render_cutout(design)
    green = render_cutout(replace(design, colour="green"))
    other_style = render_cutout(replace(design, seed=6))
    assert blue != green
    assert blue.getchannel("A") == green.getchannel("A") != other_style.getchannel("A")


def test_rendered_images_are_rgb_and_deterministic_for_a_seed():
    design = GarmentDesign("skirt", "teal", "dotted")
    assert render_studio_image(design).mode == render_query_photo(design).mode == "RGB"
    assert min(render_studio_image(design).getpixel((0, 0))) > 240
    assert render_query_photo(design, 1) == render_query_photo(design, 1) != render_query_photo(design, 2)


def test_seed_key_is_stable():
    assert (
        GarmentDesign("skirt", "teal", seed=3).seed_key
        == "Design(kind='skirt', colour='teal', pattern='solid', seed=3)"
    )


def test_generated_designs_cover_every_garment_type_without_duplicates():
    styles = generate_designs(150)
    combinations = [(design.garment_type, design.colour, design.pattern) for style in styles for design in style]
    assert styles == generate_designs(150) != generate_designs(150, seed=1)
    assert {len(style) for style in styles} == {1, 2, 3}
    assert {garment_type for garment_type, _, _ in combinations} == set(GARMENT_TYPES)
    assert len(set(combinations)) == len(combinations)


def test_style_count_can_exceed_the_number_of_combinations():
    assert len(generate_designs(2000)) == 2000


@pytest.mark.parametrize(
    ("design", "name", "region"),
    [
        (GarmentDesign("t-shirt", "red", "striped"), "Striped t-shirt", "top"),
        (GarmentDesign("dress", "navy"), "Midi dress", "dress"),
        (GarmentDesign("shorts", "olive"), "Shorts", "trousers"),
    ],
)
def test_design_has_a_product_name_and_a_region(design, name, region):
    assert (design.name, design.region) == (name, region)


@pytest.mark.parametrize("arguments", [("cape", "red"), ("coat", "mauve"), ("coat", "red", "paisley")])
def test_design_rejects_unknown_values(arguments):
    with pytest.raises(ValueError, match="choose from"):
        GarmentDesign(*arguments)
