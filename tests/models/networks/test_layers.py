import torch

from models.networks.layers import HybridAttention, NarrowPooling


def compute_influence_mask(layer_class):
    """Return the positions of a 9 × 9 feature map whose output depends on the input at (4, 4)."""
    torch.manual_seed(0)
    layer = layer_class(128)
    x = torch.rand(1, 128, 9, 9)
    perturbed = x.clone()
    perturbed[..., 4, 4] += 5
    return (layer(perturbed) - layer(x)).abs().amax((0, 1)) > 1e-7


def test_hybrid_attention_has_a_local_receptive_field():
    expected = [[y, x] for y in range(2, 7) for x in range(2, 7)]
    assert compute_influence_mask(HybridAttention).nonzero().tolist() == expected


def test_narrow_pooling_has_a_receptive_field_of_whole_rows_and_columns():
    is_near_centre = (torch.arange(9) - 4).abs() <= 1
    assert compute_influence_mask(NarrowPooling).equal(is_near_centre[:, None] | is_near_centre)
