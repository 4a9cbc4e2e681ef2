"""The paper's focal loss, with an optional Dice term."""

from monai.losses.focal_loss import sigmoid_focal_loss
from torch import Tensor, nn

DICE_SMOOTHING_PIXELS = 30  # on an empty slice, a false sliver of this size costs half the Dice term


class FocalDiceLoss(nn.Module):
    """On slices (S, 2, X, Y). Negative labels are unknown, and left out."""

    def __init__(self, *, weight: float, gamma: float, dice_weight: float) -> None:
        super().__init__()
        self.weight, self.gamma, self.dice_weight = weight, gamma, dice_weight

    def forward(self, logits: Tensor, labels: Tensor) -> Tensor:
        logits, known, labels = logits.float(), labels >= 0, labels.clamp(min=0)
        alpha = self.weight / (1 + self.weight)  # foreground counts `weight` times as much as background
        focal = (1 + self.weight) * (sigmoid_focal_loss(logits, labels, self.gamma, alpha) * known).mean()
        # Dice is taken slice by slice, so that a thin crescent counts as much as a full sac.
        predicted = logits.sigmoid() * known
        error = (predicted - labels).square().sum(dim=(2, 3))
        size = (predicted.square() + labels.square()).sum(dim=(2, 3))
        return focal + self.dice_weight * (error / (size + DICE_SMOOTHING_PIXELS)).mean()
