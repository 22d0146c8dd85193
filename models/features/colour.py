"""Colour descriptors: dominant colours and a soft-binned CIELAB histogram.

The dominant colours follow Cushen and Nixon, "Mobile Visual Clothing Search".
"""

import numpy as np

from models.arrays import Array, FloatArray, Mask, RgbImage, l2_normalize
from models.features.colour_spaces import cone_to_lab, hsv_to_cone, rgb_to_hsv, rgb_to_lab

BAND_COUNT = 5
DOMINANT_COLOUR_COUNT = 3
# A dominant colour is a row of L, a, b and pixel fraction.
LAB_COLUMNS = slice(0, 3)
FRACTION_COLUMN = 3
COLUMN_COUNT = 4

HUE_BIN_COUNT = 18
SATURATION_BIN_COUNT = 3
VALUE_BIN_COUNT = 3
HSV_BIN_SHAPE = (HUE_BIN_COUNT, SATURATION_BIN_COUNT, VALUE_BIN_COUNT)
HSV_BIN_COUNT = HUE_BIN_COUNT * SATURATION_BIN_COUNT * VALUE_BIN_COUNT
MERGE_DISTANCE = 0.2
"""The paper's τd, in an HSV cone of radius 1."""
MIN_CLUSTER_FRACTION = 0.06
"""The paper's τp."""
CONE_AXIS_WEIGHTS = np.array([1.0, 1.0, 0.7])
"""Value has a lower weight, so that the shadow of a fold merges with its fabric."""

LIGHTNESS_BIN_CENTRES = np.linspace(0, 100, 7, dtype=np.float32)
CHROMA_BIN_CENTRES = np.linspace(-1, 1, 11, dtype=np.float32)
CHROMA_KNEE = 12
"""Bins are narrow below this chroma, to separate pastels, and widen above it."""
MAX_CHROMA = 90
KERNEL_SIGMA_BINS = 0.6
MAX_SQUARED_Z_SCORE = 40


def _compute_bin_adjacency() -> Mask:
    """Return the (HSV_BIN_COUNT, HSV_BIN_COUNT) adjacency matrix. Achromatic bins are adjacent across all hues."""
    hue, saturation, value = np.unravel_index(np.arange(HSV_BIN_COUNT), HSV_BIN_SHAPE)
    is_achromatic = (saturation == 0) | (value == 0)
    hue_differences = (hue[:, None] - hue) % HUE_BIN_COUNT
    hue_adjacency = np.isin(hue_differences, (0, 1, HUE_BIN_COUNT - 1)) | (is_achromatic[:, None] & is_achromatic)
    saturation_adjacency = (abs(saturation[:, None] - saturation) <= 1) | ((value[:, None] + value) == 0)
    value_adjacency = abs(value[:, None] - value) <= 1
    return hue_adjacency & saturation_adjacency & value_adjacency


_BIN_ADJACENCY = _compute_bin_adjacency()


def compute_dominant_colours(rgb: Array) -> FloatArray:
    """Cluster (n, 3) sRGB pixels into (3, 4) float32 rows of L, a, b and fraction: largest first, zero-padded."""
    colours = np.zeros((DOMINANT_COLOUR_COUNT, COLUMN_COUNT), np.float32)
    if not len(rgb):
        return colours
    hsv = rgb_to_hsv(rgb)
    bin_coordinates = (hsv * (HUE_BIN_COUNT / 360, SATURATION_BIN_COUNT, VALUE_BIN_COUNT)).astype(int)
    bin_indices = np.ravel_multi_index(tuple(bin_coordinates.T), HSV_BIN_SHAPE, mode="clip")
    counts = np.bincount(bin_indices, minlength=HSV_BIN_COUNT)
    occupied_bins = np.flatnonzero(counts)
    coordinate_sums = np.stack(
        [np.bincount(bin_indices, coordinate, HSV_BIN_COUNT)[occupied_bins] for coordinate in hsv_to_cone(hsv).T],
        axis=1,
    )
    centroids, fractions = _merge_clusters(
        centroids=coordinate_sums / counts[occupied_bins, None] * CONE_AXIS_WEIGHTS,
        fractions=counts[occupied_bins] / len(rgb),
        adjacency=_BIN_ADJACENCY[occupied_bins][:, occupied_bins],
    )
    largest = np.argsort(-fractions, kind="stable")[:DOMINANT_COLOUR_COUNT]
    lab = cone_to_lab(centroids[largest] / CONE_AXIS_WEIGHTS)
    colours[: len(largest)] = np.column_stack([lab, fractions[largest]])
    return colours


def _merge_clusters(centroids: FloatArray, fractions: FloatArray, adjacency: Mask) -> tuple[FloatArray, FloatArray]:
    """Agglomerate close adjacent clusters, then merge each small cluster into its nearest. Modifies the arguments."""
    distances = np.linalg.norm(centroids[:, None] - centroids, axis=2)
    np.fill_diagonal(distances, np.inf)

    def merge_pair(target: int, source: int) -> None:
        total = fractions[target] + fractions[source]
        centroids[target] = (centroids[target] * fractions[target] + centroids[source] * fractions[source]) / total
        fractions[target] = total
        # Infinity marks a removed cluster, so that argmin never selects it.
        fractions[source] = centroids[source] = distances[source] = distances[:, source] = np.inf
        adjacency[target] = adjacency[:, target] = adjacency[target] | adjacency[source]
        distances[target] = distances[:, target] = np.sqrt(((centroids - centroids[target]) ** 2).sum(1))
        distances[target, target] = np.inf

    while (adjacent_distances := np.where(adjacency, distances, np.inf)).min() < MERGE_DISTANCE:
        merge_pair(*divmod(int(adjacent_distances.argmin()), len(centroids)))
    while fractions[smallest := int(fractions.argmin())] < MIN_CLUSTER_FRACTION:
        merge_pair(int(distances[smallest].argmin()), smallest)
    is_remaining = np.isfinite(fractions)
    return centroids[is_remaining], fractions[is_remaining]


def get_band_slices(height: int) -> list[slice]:
    """Split rows into the paper's five regions. They are horizontal bands, which are invariant to mirroring."""
    return [slice(band * height // BAND_COUNT, (band + 1) * height // BAND_COUNT) for band in range(BAND_COUNT)]


def compute_band_colours(image: RgbImage, mask: Mask) -> FloatArray:
    """Return the paper's 60-dimensional descriptor: (5, 3, 4), the dominant colours of each band's masked pixels."""
    return np.stack([compute_dominant_colours(image[rows][mask[rows]]) for rows in get_band_slices(len(mask))])


def compute_colour_histogram(rgb: Array) -> FloatArray:
    """Return the (7 × 11 × 11,) float32 CIELAB histogram of (n, 3) sRGB pixels.

    Gaussian soft binning makes it robust to small shifts of shade and illumination. It is square-rooted and
    L2-normalized, so that the inner product of two histograms is their Bhattacharyya coefficient.
    """
    lightness, a, b = rgb_to_lab(rgb).T
    chroma = np.hypot(a, b) + 1e-6
    compression = np.arcsinh(chroma / CHROMA_KNEE) / np.arcsinh(np.float32(MAX_CHROMA / CHROMA_KNEE)) / chroma
    a_weights = _compute_bin_weights(a * compression, CHROMA_BIN_CENTRES)
    b_weights = _compute_bin_weights(b * compression, CHROMA_BIN_CENTRES)
    chroma_weights = (a_weights[:, :, None] * b_weights[:, None]).reshape(len(rgb), -1)
    histogram = _compute_bin_weights(lightness, LIGHTNESS_BIN_CENTRES).T @ chroma_weights
    return l2_normalize(np.sqrt(histogram).ravel()).astype(np.float32)


def _compute_bin_weights(values: FloatArray, bin_centres: FloatArray) -> FloatArray:
    """Return (len(values), len(bin_centres)) Gaussian kernel weights."""
    sigma = KERNEL_SIGMA_BINS * (bin_centres[1] - bin_centres[0])
    squared_z_scores = np.minimum(((values[:, None] - bin_centres) / sigma) ** 2, MAX_SQUARED_Z_SCORE)
    return np.exp(-0.5 * squared_z_scores)
