"""Applies the attribute rules that are relevant to a garment's region."""

import numpy as np

from models.arrays import Array
from models.attributes.hem import HEMMED_REGIONS, HemProfile, classify_hem_length, classify_hem_type
from models.attributes.sleeve import classify_sleeve_length
from models.segmentation.result import GarmentInstance
from models.taxonomy import Attributes, Region

UNDERLYING_REGIONS = {
    Region.TOP: (Region.SKIN,),
    Region.DRESS: (Region.SKIN, Region.TOP),
    Region.OUTERWEAR: (Region.SKIN, Region.TOP, Region.DRESS),
}
"""For each region that has sleeves, the regions that can be visible on the arm beyond the sleeve's end."""
HEM_OCCLUDING_REGIONS = (Region.OUTERWEAR, Region.BAG)


def estimate_attributes(instance: GarmentInstance, region_map: Array) -> Attributes:
    """Return the instance's category and pattern, plus its sleeve and hem attributes if it is whole and worn."""
    attributes = Attributes(category=instance.category, pattern=instance.pattern)
    if instance.pose is None or instance.is_partial:
        return attributes
    keypoints = instance.pose.to_pixel_coordinates(region_map.shape)
    if instance.region in UNDERLYING_REGIONS:
        underlying_mask = np.isin(region_map, UNDERLYING_REGIONS[instance.region])
        occluder_mask = (region_map == Region.OUTERWEAR) & ~instance.mask
        sleeve_length = classify_sleeve_length(instance.mask, underlying_mask, occluder_mask, keypoints)
        attributes = attributes._replace(sleeve_length=sleeve_length)
    if instance.region in HEMMED_REGIONS and (hem := HemProfile.from_mask(instance.mask, keypoints)):
        hem_type = classify_hem_type(hem, np.isin(region_map, HEM_OCCLUDING_REGIONS))
        attributes = attributes._replace(hem_length=classify_hem_length(hem), hem_type=hem_type)
    return attributes
