"""k-means clustering with faiss, on a CPU or a GPU."""

import numpy as np

from models.arrays import FloatArray

ITERATION_COUNT = 20


def fit_kmeans(samples: FloatArray, cluster_count: int, *, use_gpu: bool = False) -> FloatArray:
    """Cluster (..., dim) samples and return the (cluster_count, dim) float32 centroids.

    `use_gpu` has no effect on the CPU build of faiss.
    """
    import faiss

    points = np.ascontiguousarray(samples.reshape(-1, samples.shape[-1]), np.float32)
    gpu_count = faiss.get_num_gpus() if use_gpu else 0
    kmeans = faiss.Kmeans(
        points.shape[1], cluster_count, niter=ITERATION_COUNT, seed=0, min_points_per_centroid=1, gpu=gpu_count > 0
    )
    kmeans.train(points)
    return np.asarray(kmeans.centroids)
