"""The Muon optimizer and the training loop that all the networks share."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import torch
from torch import Tensor, nn

Batch = TypeVar("Batch")

WARM_UP_FRACTION = 0.05
ADAMW_WEIGHT_DECAY = 0.01
MIN_MUON_DIMENSION = 16
"""Parameters with fewer input or output channels than this are optimized by AdamW."""
NEWTON_SCHULZ_STEPS = 4


class Muon(torch.optim.Optimizer):
    """Nesterov momentum with orthogonalized updates, which on two cores saves about half the epochs.

    `torch.optim.Muon` rejects convolution kernels, and computes in bf16, which is very slow on CPUs that lack it.
    """

    def __init__(self, matrices: Iterable[Tensor], learning_rate: float, weight_decay: float) -> None:
        super().__init__([{"params": matrices}], {"lr": learning_rate, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for parameter in group["params"]:
            momentum = self.state[parameter].setdefault("momentum", torch.zeros_like(parameter))
            momentum.lerp_(parameter.grad, 0.1)
            update = _orthogonalize_matrix(parameter.grad.lerp(momentum, 0.9).flatten(1))
            parameter.mul_(1 - group["lr"] * group["weight_decay"])
            parameter.sub_(update.view(parameter.shape), alpha=group["lr"] * 0.2 * max(update.shape) ** 0.5)


def _orthogonalize_matrix(matrix: Tensor) -> Tensor:
    """Approximate the nearest semi-orthogonal matrix by Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalize_matrix(matrix.T).T.contiguous()
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix


def make_shuffled_batches(sample_count: int, batch_size: int, epochs: int) -> list[Sequence[Tensor]]:
    """Return the batches of each epoch, as tensors of sample indices."""
    return [torch.split(torch.randperm(sample_count), batch_size) for _ in range(epochs)]


def train_network(
    network: nn.Module,
    batches_by_epoch: Sequence[Sequence[Batch]],
    compute_losses: Callable[[Batch], dict[str, Tensor]],
    *,
    learning_rate: float,
    weight_decay: float,
) -> None:
    """Minimize the sum of the named losses, and leave `network` in evaluation mode.

    The learning rate warms up linearly, then decays linearly to 0. `weight_decay` applies to Muon's parameters.
    """
    optimizers = _create_optimizers(network, learning_rate, weight_decay)
    step_count = sum(map(len, batches_by_epoch))

    def compute_rate_factor(step: int) -> float:
        return min((step + 1) / (WARM_UP_FRACTION * step_count), 1 - step / step_count)

    schedulers = [torch.optim.lr_scheduler.LambdaLR(optimizer, compute_rate_factor) for optimizer in optimizers]
    network.train()
    for epoch, batches in enumerate(batches_by_epoch, 1):
        mean_losses: dict[str, float] = {}
        for batch in batches:
            losses = compute_losses(batch)
            network.zero_grad()
            torch.autograd.backward(list(losses.values()))
            for optimizer, scheduler in zip(optimizers, schedulers, strict=True):
                optimizer.step()
                scheduler.step()
            for name, loss in losses.items():
                mean_losses[name] = mean_losses.get(name, 0) + loss.item() / len(batches)
        print(f"epoch {epoch}:", ", ".join(f"{name} {loss:.3f}" for name, loss in mean_losses.items()), flush=True)
    network.eval()


def _create_optimizers(network: nn.Module, learning_rate: float, weight_decay: float) -> list[torch.optim.Optimizer]:
    muon_parameters = []
    adamw_parameters = []
    for parameter in network.parameters():
        if parameter.ndim > 1 and min(parameter.shape[:2]) >= MIN_MUON_DIMENSION:
            muon_parameters.append(parameter)
        else:
            adamw_parameters.append(parameter)
    return [
        Muon(muon_parameters, learning_rate, weight_decay),
        torch.optim.AdamW(adamw_parameters, learning_rate, weight_decay=ADAMW_WEIGHT_DECAY, fused=True),
    ]
