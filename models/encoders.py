"""Image and text embeddings from a pretrained transformers model."""

import json
from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np

from models.arrays import FloatArray, RgbImage, l2_normalize
from models.errors import TextSearchUnsupportedError
from models.inference.checkpoints import SIGLIP_MODEL, Checkpoint
from models.inference.runtime import InferenceRuntime
from models.networks.model_config import read_input_size, read_text_length
from models.networks.specs import IMAGE_ENCODER, SIGLIP_ENCODER, TEXT_ENCODER, NetworkSpec
from models.transforms import letterbox_image

TEXT_CACHE_SIZE = 256
"""Text embeddings are cached, in memory only, because each change of a filter repeats the same text."""


class ImageEncoder:
    """Embeds images with any transformers vision model, given by its Hugging Face name or its directory."""

    def __init__(self, runtime: InferenceRuntime, model_name: str) -> None:
        self._runtime = runtime
        self.checkpoint = Checkpoint.fetch(model_name)
        architecture = SIGLIP_ENCODER if model_name == SIGLIP_MODEL else IMAGE_ENCODER
        self.network_spec = NetworkSpec(architecture, self.checkpoint.directory, self.checkpoint.fingerprint)

    @cached_property
    def _input_size(self) -> int:
        return read_input_size(self.checkpoint.directory)

    def embed_images(self, images: Sequence[RgbImage]) -> FloatArray:
        """Return (len(images), dim) L2-normalized embeddings of images of any size."""
        batch = np.stack([letterbox_image(image, self._input_size) for image in images])
        (embeddings,) = self._runtime.load_session(self.network_spec).run_batch(batch)
        return l2_normalize(embeddings)


class TextEncoder:
    """Embeds text into the same space as the checkpoint's images.

    Raises `TextSearchUnsupportedError` if the checkpoint has no text tower.
    """

    def __init__(self, runtime: InferenceRuntime, checkpoint: Checkpoint) -> None:
        from tokenizers import Tokenizer

        text_length = read_text_length(checkpoint.directory)
        if text_length is None:
            raise TextSearchUnsupportedError(
                f"This site can't search by text: its encoder, {checkpoint.name}, reads no text. Search by photo."
            )
        network_spec = prepare_text_network(runtime, checkpoint)
        pad_token = json.loads((checkpoint.directory / "tokenizer_config.json").read_text())["pad_token"]
        self._tokenizer = Tokenizer.from_file(str(checkpoint.directory / "tokenizer.json"))
        self._tokenizer.enable_truncation(text_length)
        self._tokenizer.enable_padding(length=text_length, pad_id=self._tokenizer.token_to_id(pad_token))
        self._session = runtime.load_session(network_spec)
        self._embed_text_cached = lru_cache(TEXT_CACHE_SIZE)(self._embed_text)

    def embed_texts(self, texts: Sequence[str]) -> FloatArray:
        """Return (len(texts), dim) L2-normalized embeddings of the lower-cased texts."""
        return np.stack([self._embed_text_cached(text.lower()) for text in texts])

    def _embed_text(self, text: str) -> FloatArray:
        token_ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        (embeddings,) = self._session.run_batch(token_ids)
        return l2_normalize(embeddings[0])


def prepare_text_network(runtime: InferenceRuntime, checkpoint: Checkpoint) -> NetworkSpec:
    """Download the tokenizer and export the checkpoint's text tower, without loading either."""
    checkpoint.fetch_tokenizer()
    network_spec = NetworkSpec(TEXT_ENCODER, checkpoint.directory, checkpoint.fingerprint)
    runtime.export_network(network_spec)
    return network_spec
