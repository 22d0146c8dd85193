"""Draws a segmentation over its image: each garment's mask and category, the keypoints and the hem line."""

import cv2
import numpy as np

from models.arrays import FloatArray, RgbImage
from models.attributes.hem import HEMMED_REGIONS, HemProfile
from models.pose import ARM_KEYPOINTS, LEG_KEYPOINTS
from models.segmentation.result import GarmentInstance, Segmentation
from models.taxonomy import Region
from models.transforms import resize_image

OUTPUT_LONGER_SIDE = 960
LINE_THICKNESS = 2
KEYPOINT_RADIUS = 5
FONT = cv2.FONT_HERSHEY_SIMPLEX
FONT_SCALE = 0.6
LABEL_MARGIN = 6

WHITE = (255, 255, 255)
BLACK = (0, 0, 0)
HEM_LINE_COLOUR = (255, 255, 0)
REGION_COLOURS = {
    Region.TOP: (230, 60, 60),
    Region.OUTERWEAR: (255, 160, 0),
    Region.DRESS: (220, 60, 220),
    Region.SKIRT: (0, 200, 200),
    Region.TROUSERS: (60, 110, 255),
    Region.SHOES: (60, 200, 80),
    Region.BAG: (240, 220, 40),
    Region.HAT: (160, 120, 255),
}


def draw_segmentation(image: RgbImage, segmentation: Segmentation) -> RgbImage:
    """Return an annotated copy of `image` whose longer side is `OUTPUT_LONGER_SIDE`."""
    height, width = image.shape[:2]
    scale = OUTPUT_LONGER_SIDE / max(height, width)
    canvas = resize_image(image, max(1, round(width * scale)), max(1, round(height * scale)))
    instances = segmentation.get_instances()
    for instance in instances:
        _draw_mask(canvas, instance)
    for instance in instances:
        mask_to_canvas_scale = np.divide(canvas.shape[1::-1], instance.mask.shape[::-1])
        _draw_pose(canvas, instance, mask_to_canvas_scale)
        _draw_label(canvas, instance, mask_to_canvas_scale)
    return canvas


def _draw_mask(canvas: RgbImage, instance: GarmentInstance) -> None:
    assert instance.region
    colour = REGION_COLOURS[instance.region]
    mask = cv2.resize(instance.mask.astype(np.float32), canvas.shape[1::-1]) > 0.5
    canvas[mask] = 0.7 * canvas[mask] + 0.3 * np.array(colour)
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(canvas, contours, -1, colour, LINE_THICKNESS, cv2.LINE_AA)


def _draw_pose(canvas: RgbImage, instance: GarmentInstance, scale: FloatArray) -> None:
    if instance.pose is None:
        return
    keypoints = instance.pose.to_pixel_coordinates(instance.mask.shape)
    for limb in scale * keypoints[np.vstack([ARM_KEYPOINTS, LEG_KEYPOINTS])]:
        _draw_line(canvas, limb[:2], WHITE)
        _draw_line(canvas, limb[1:], WHITE)
    visible_keypoints = keypoints[~np.isnan(keypoints[:, 0])]
    for x, y in (scale * visible_keypoints).astype(int).tolist():
        cv2.circle(canvas, (x, y), KEYPOINT_RADIUS, WHITE, cv2.FILLED, cv2.LINE_AA)
        cv2.circle(canvas, (x, y), KEYPOINT_RADIUS, BLACK, 1, cv2.LINE_AA)
    if instance.region in HEMMED_REGIONS and (hem := HemProfile.from_mask(instance.mask, keypoints)):
        _draw_line(canvas, scale * hem.compute_line_endpoints(), HEM_LINE_COLOUR)


def _draw_label(canvas: RgbImage, instance: GarmentInstance, scale: FloatArray) -> None:
    rows, columns = np.nonzero(instance.mask)
    x, y = (scale * (columns.max(), rows.mean())).astype(int).tolist()
    label = str(instance.category)
    (text_width, text_height), _ = cv2.getTextSize(label, FONT, FONT_SCALE, 1)
    x = min(x + LABEL_MARGIN, canvas.shape[1] - text_width - LABEL_MARGIN)
    cv2.rectangle(canvas, (x - 4, y - text_height - 5), (x + text_width + 4, y + 7), BLACK, cv2.FILLED)
    cv2.putText(canvas, label, (x, y), FONT, FONT_SCALE, WHITE, 1, cv2.LINE_AA)


def _draw_line(canvas: RgbImage, endpoints: FloatArray, colour: tuple[int, int, int]) -> None:
    if not np.isnan(endpoints).any():
        cv2.polylines(canvas, [endpoints.astype(np.int32)], False, colour, LINE_THICKNESS, cv2.LINE_AA)
