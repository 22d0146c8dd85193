"""Convolutional building blocks, on (batch, channels, height, width) feature maps.

Hybrid attention and narrow pooling are the two layers of Ma, Wang, Ye, Fan, Xu and Xia's clothing classifier.
"""

from torch import Tensor, nn

REDUCTION_RATIO = 4


class HybridAttention(nn.Module):
    """The hybrid attention module (HAM): channel attention, then spatial attention, both without pooling.

    Fc = Mc(F) ⊗ F, then Fs = Ms(Fc) ⊗ Fc. Unlike CBAM's, both attention maps have the input's full shape.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden_channels = channels // REDUCTION_RATIO
        self.channel_attention = nn.Sequential(
            nn.Conv2d(channels, hidden_channels, 1),
            nn.ReLU(),
            nn.Conv2d(hidden_channels, channels, 1),
            nn.Sigmoid(),
        )
        self.spatial_attention = nn.Sequential(
            nn.Conv2d(channels, hidden_channels, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(hidden_channels, channels, 3, padding=1),
            nn.Sigmoid(),
        )

    def forward(self, x: Tensor) -> Tensor:
        # The factor 2 makes an untrained map, whose values are all near 0.5, approximate the identity.
        x = 2 * self.channel_attention(x) * x
        return 2 * self.spatial_attention(x) * x


class NarrowPooling(nn.Module):
    """The narrow pooling module (NPM): gates a feature map by encodings of its row and column averages.

    Context along whole rows and columns suits the elongated shapes of clothes.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden_channels = channels // REDUCTION_RATIO
        self.row_conv = nn.Conv2d(channels, hidden_channels, (3, 1), padding=(1, 0))
        self.column_conv = nn.Conv2d(channels, hidden_channels, (1, 3), padding=(0, 1))
        self.gate = nn.Sequential(nn.ReLU(), nn.Conv2d(hidden_channels, channels, 1), nn.Sigmoid())

    def forward(self, x: Tensor) -> Tensor:
        row_context = self.row_conv(x.mean(3, keepdim=True))
        column_context = self.column_conv(x.mean(2, keepdim=True))
        return 2 * self.gate(row_context + column_context) * x


class ResidualBlock(nn.Module):
    """ResNet's basic block, with optional extra layers at the end of the residual branch."""

    def __init__(self, in_channels: int, out_channels: int, *extra_layers: nn.Module) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            build_conv_norm(in_channels, out_channels),
            nn.ReLU(inplace=True),
            build_conv_norm(out_channels, out_channels),
            *extra_layers,
        )
        self.shortcut = nn.Identity() if in_channels == out_channels else build_conv_norm(in_channels, out_channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        return (self.branch(x) + self.shortcut(x)).relu_()


def build_conv_norm(in_channels: int, out_channels: int, kernel_size: int = 3) -> nn.Sequential:
    """Return a size-preserving convolution followed by batch normalization."""
    return nn.Sequential(
        nn.Conv2d(in_channels, out_channels, kernel_size, padding=kernel_size // 2, bias=False),
        nn.BatchNorm2d(out_channels),
    )
