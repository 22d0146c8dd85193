import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from models.geometry import trace_outline

MASK_SHAPE = (300, 200)


def draw_ellipse(x, y, radius_x, radius_y, angle=0):
    canvas = np.zeros(MASK_SHAPE, np.uint8)
    return cv2.ellipse(canvas, (x, y), (radius_x, radius_y), angle, 0, 360, 1, cv2.FILLED) > 0


@given(st.integers(20, 180), st.integers(20, 280), st.integers(25, 90), st.integers(25, 90), st.integers(0, 180))
def test_outline_approximates_its_mask_with_few_vertices(x, y, radius_x, radius_y, angle):
    mask = draw_ellipse(x, y, radius_x, radius_y, angle)
    (polygon,) = trace_outline(mask)
    vertices = (polygon * np.float32(MASK_SHAPE[::-1])).astype(np.int32)
    filled = cv2.fillPoly(np.zeros(MASK_SHAPE, np.uint8), [vertices], 1) > 0
    assert (filled & mask).sum() / (filled | mask).sum() > 0.95
    assert len(polygon) < 60


def test_outline_orders_components_by_area_and_omits_tiny_ones():
    mask = draw_ellipse(50, 250, 20, 10) | draw_ellipse(150, 250, 25, 12) | draw_ellipse(100, 20, 2, 2)
    larger, smaller = trace_outline(mask)
    assert larger[:, 0].min() > 0.5 > smaller[:, 0].max()


def test_outline_of_a_single_pixel_is_empty():
    assert trace_outline(draw_ellipse(9, 9, 0, 0)) == ()
