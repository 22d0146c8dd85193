"""The optimized networks, on both kinds of session, against each other and against the unmodified models."""

import subprocess
import sys

import numpy as np
import pytest

from models.arrays import l2_normalize
from models.decoding import decode_image
from models.encoders import ImageEncoder
from models.errors import ModelError
from models.inference import device
from models.inference.checkpoints import SIGLIP_MODEL, Checkpoint
from models.inference.runtime import InferenceRuntime
from models.kmeans import fit_kmeans
from models.networks.dimensions import CELLS_PER_PATCH, CLASS_TOKEN_DIM, PATCH_SIZE
from models.networks.specs import IMAGE_ENCODER
from models.transforms import resize_image
from search.settings import Settings
from tests.support.images import render_query_photo


def create_batch(name, width, height):
    return resize_image(decode_image(render_query_photo(name)), width, height)[None]


def create_torch_session(spec):
    """Run the GPU's code path, bfloat16 included, on the CPU."""
    from models.networks.torch_session import TorchSession

    return TorchSession(spec, "cpu")


def test_torch_session_agrees_with_onnx_session(analyser):
    runtime = InferenceRuntime(Settings().model_cache, "cpu")
    _, backbone_spec, head_spec, _ = analyser.segmenter.network_specs
    images = create_batch("red-dress", 9 * PATCH_SIZE, 12 * PATCH_SIZE)
    small_images = create_batch("red-dress", 9 * CELLS_PER_PATCH, 12 * CELLS_PER_PATCH)

    int8_tokens, _ = runtime.load_session(backbone_spec).run_batch(images)
    bfloat16_tokens, _ = create_torch_session(backbone_spec).run_batch(images)
    assert (l2_normalize(int8_tokens) * l2_normalize(bfloat16_tokens)).sum(-1).mean() > 0.95

    onnx_logits, *_ = runtime.load_session(head_spec).run_batch(int8_tokens, small_images)
    torch_logits, *_ = create_torch_session(head_spec).run_batch(bfloat16_tokens, small_images)
    assert (onnx_logits.argmax(1) == torch_logits.argmax(1)).mean() > 0.97


def test_backbone_patch_tokens_match_unmodified_dinov2(analyser):
    import torch

    _, backbone_spec, _, _ = analyser.segmenter.network_specs
    reference = IMAGE_ENCODER.factory(backbone_spec.weights_path).eval()
    images = torch.from_numpy(create_batch("red-dress", 9 * PATCH_SIZE, 12 * PATCH_SIZE))
    with torch.inference_mode():
        expected = reference.model(reference.normalize_images(images)).last_hidden_state[:, 1:]
        patch_tokens, _ = backbone_spec.build_module()(images)
    last_layer_tokens = patch_tokens.flatten(1, 2)[..., -CLASS_TOKEN_DIM:]
    assert ((last_layer_tokens - expected).norm(dim=-1) / expected.norm(dim=-1)).max() < 0.01


def test_quantization_and_token_merging_preserve_the_siglip_embedding():
    import torch

    encoder = ImageEncoder(InferenceRuntime(Settings().model_cache, "cpu"), SIGLIP_MODEL)
    images = np.concatenate([create_batch(name, 224, 224) for name in ("red-dress", "green-tee")])
    with torch.inference_mode():
        (expected,) = IMAGE_ENCODER.factory(encoder.checkpoint.directory).eval()(torch.from_numpy(images))
    (bfloat16_embeddings,) = create_torch_session(encoder.network_spec).run_batch(images)
    for embeddings in (encoder.embed_images(list(images)), l2_normalize(bfloat16_embeddings)):
        assert (embeddings * l2_normalize(expected.numpy())).sum(1).min() > 0.95


def test_checkpoint_rejects_a_directory_without_a_model(tmp_path):
    with pytest.raises(ModelError, match=r"has no config\.json"):
        Checkpoint.fetch(str(tmp_path))


def test_export_reports_a_model_with_corrupt_weights(tmp_path, analyser):
    for name in ("config.json", "preprocessor_config.json"):
        (tmp_path / name).write_bytes((analyser.image_encoder.checkpoint.directory / name).read_bytes())
    (tmp_path / "model.safetensors").write_bytes(b"truncated")
    encoder = ImageEncoder(InferenceRuntime(tmp_path / "cache", "cpu"), str(tmp_path))
    with pytest.raises(ModelError, match=r"Preparing the image network .* failed: .*SafetensorError"):
        encoder.embed_images([np.zeros((9, 9, 3), np.uint8)])


def test_importing_the_pipeline_does_not_import_torch():
    program = "import sys, models.pipeline; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"


def test_gpu_without_kernels_falls_back_to_the_cpu_unless_it_was_required(monkeypatch, caplog):
    import torch

    from models.networks.torch_session import find_device_error

    def raise_missing_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nCUDA kernel errors might be asynchronous")

    assert find_device_error("cpu") is None
    monkeypatch.setattr(device, "_is_gpu_expected", lambda: True)
    monkeypatch.setattr(torch, "autocast", raise_missing_kernel)
    resolve_uncached = device.resolve_device.__wrapped__
    assert resolve_uncached("auto") == "cpu"
    assert "no kernel image" in caplog.text
    with pytest.raises(ModelError, match=r"NEARWEAR_DEVICE is cuda.*no kernel image is available\)"):
        resolve_uncached("cuda")


def test_kmeans_follows_the_device_setting_even_if_faiss_has_a_gpu(tmp_path, monkeypatch):
    monkeypatch.setattr("faiss.get_num_gpus", lambda: pytest.fail("k-means looked for a GPU"))
    samples = np.random.default_rng(0).random((50, 4), np.float32)
    assert fit_kmeans(samples, 3, use_gpu=InferenceRuntime(tmp_path, "cpu").uses_gpu).shape == (3, 4)
