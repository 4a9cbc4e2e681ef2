"""A quick score to watch while training."""

from ignite.metrics import Metric
from torch import Tensor


class PooledDice(Metric):
    """Thrombus Dice over all validation voxels at once, so that empty samples count too."""

    required_output_keys = ("pred", "label")

    def reset(self) -> None:
        self.overlap = self.total = 0

    def update(self, output: tuple[Tensor, Tensor]) -> None:
        logits, label = output
        predicted, true = logits[:, 0] > 0, label[:, 0] > 0.5
        self.overlap += int((predicted & true).sum())
        self.total += int(predicted.sum() + true.sum())

    def compute(self) -> float:
        return 2 * self.overlap / max(self.total, 1)
