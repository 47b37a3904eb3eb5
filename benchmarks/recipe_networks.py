"""The networks of three recipes in PyTorch. Each takes [clip, 1, height, time], and pools before its ReLU, which is
the cheaper order."""

from torch import Tensor, nn

Size = int | tuple[int, int]


def pair(size: Size) -> tuple[int, int]:
    return (size, size) if isinstance(size, int) else size


def conv(
    inputs: int, outputs: int, kernel: Size = 3, stride: Size = 1, pool: Size = 1, groups: int = 1, relu: bool = True
) -> nn.Module:
    height, width = pair(kernel)
    padding = ((height - 1) // 2, (width - 1) // 2)  # an even kernel gets a zero less than ours, at no more cost
    layers: list[nn.Module] = [
        nn.Conv2d(inputs, outputs, kernel, stride, padding, groups=groups, bias=False),
        nn.BatchNorm2d(outputs),
    ]
    if pool != 1:
        layers.append(nn.MaxPool2d(pool, ceil_mode=True))
    if relu:
        layers.append(nn.ReLU(inplace=True))
    return nn.Sequential(*layers)


class ResidualBlock(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.body = nn.Sequential(conv(channels, channels), conv(channels, channels, (1, 3), relu=False))
        squeezed = channels // 4
        self.gate = nn.Sequential(nn.Linear(channels, squeezed), nn.ReLU(), nn.Linear(squeezed, channels), nn.Sigmoid())

    def forward(self, x: Tensor) -> Tensor:
        y = self.body(x)
        return x.addcmul(y, self.gate(y.mean((2, 3)))[:, :, None, None]).relu_()


class GlobalPool(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        frames = x.mean(2)
        return frames.mean(2) + frames.amax(2)


def residual_cnn(classes: int) -> nn.Module:
    return nn.Sequential(
        conv(1, 32, stride=2, pool=2),
        ResidualBlock(32),
        conv(32, 64, 1, pool=(3, 2)),
        ResidualBlock(64),
        conv(64, 96, 1, pool=2),
        ResidualBlock(96),
        GlobalPool(),
        nn.Linear(96, classes),
    )


def keyword_spotter(classes: int) -> nn.Module:
    blocks = [layer for _ in range(4) for layer in (conv(64, 64, groups=64), conv(64, 64, 1))]
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, classes)]
    return nn.Sequential(conv(1, 64, (4, 10), stride=2), *blocks, *head)


def waveform_cnn(classes: int) -> nn.Module:
    """As images of one row, which can have their channels last, and which ONNX Runtime has faster kernels for."""
    return nn.Sequential(
        conv(1, 32, (1, 64), stride=(1, 16), pool=(1, 4)),
        conv(32, 64, (1, 5), pool=(1, 4)),
        conv(64, 64, (1, 5), pool=(1, 4)),
        conv(64, 128, (1, 5)),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(128, classes),
    )


NETWORKS = {"residual-cnn": residual_cnn, "keyword-spotter": keyword_spotter, "waveform-cnn": waveform_cnn}
