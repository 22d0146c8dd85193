"""Embed the zero-shot prompts with the default encoder's text tower, and overwrite the shipped embeddings."""

import click
import numpy as np
from safetensors.numpy import save_file

from models.encoders import TextEncoder
from models.inference.checkpoints import SIGLIP_MODEL, Checkpoint
from models.inference.runtime import InferenceRuntime
from models.weights import PROMPT_EMBEDDINGS_PATH
from models.zero_shot import ALL_PROMPTS
from search.settings import Settings


@click.command(help=__doc__)
def main() -> None:
    checkpoint = Checkpoint.fetch(SIGLIP_MODEL)
    text_encoder = TextEncoder(InferenceRuntime(Settings().model_cache, thread_count=1), checkpoint)
    embeddings = text_encoder.embed_texts(ALL_PROMPTS).astype(np.float16)
    names = [f"{checkpoint.fingerprint} {prompt}" for prompt in ALL_PROMPTS]
    save_file(dict(zip(names, embeddings, strict=True)), PROMPT_EMBEDDINGS_PATH)


if __name__ == "__main__":
    main()
