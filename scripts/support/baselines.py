"""The retrieval baseline: SigLIP's embedding of the whole image, computed as its model card shows."""

from collections.abc import Sequence
from pathlib import Path

import torch
from PIL import Image
from transformers import AutoImageProcessor, AutoModel

from models.arrays import FloatArray, l2_normalize
from models.inference.checkpoints import SIGLIP_MODEL, Checkpoint

BATCH_SIZE = 16
INPUT_SIZE = (224, 224)


class SiglipBaseline:
    def __init__(self) -> None:
        checkpoint_directory = Checkpoint.fetch(SIGLIP_MODEL).directory
        self._processor = AutoImageProcessor.from_pretrained(checkpoint_directory)
        self._model = AutoModel.from_pretrained(checkpoint_directory).eval()

    @torch.inference_mode()
    def embed_images(self, image_paths: Sequence[Path], *, draft: bool = False) -> FloatArray:
        """Return L2-normalized embeddings, shape (images, dimensions).

        With `draft`, JPEGs are downscaled during decoding, which the model card's code does not do.
        """
        embeddings = []
        for start in range(0, len(image_paths), BATCH_SIZE):
            images = [_load_image(path, draft) for path in image_paths[start : start + BATCH_SIZE]]
            inputs = self._processor(images=images, return_tensors="pt")
            embeddings.append(self._model.get_image_features(**inputs).pooler_output)
        return l2_normalize(torch.cat(embeddings).numpy())


def _load_image(path: Path, draft: bool) -> Image.Image:
    image = Image.open(path)
    if draft:
        image.draft("RGB", INPUT_SIZE)
    return image.convert("RGB")
