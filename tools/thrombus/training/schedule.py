"""The learning rate over a run."""

from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR


def rise_and_fall(optimizer: Optimizer, *, steps: int, warm_up_steps: int, decay: bool = True) -> LambdaLR:
    """A short ramp, then a straight line to zero at `steps`. Without `decay` the rate stays as it is.

    It stores only its position, so a resumed run may be given more or fewer epochs.
    """

    def share(step: int) -> float:
        return min((step + 1) / warm_up_steps, 1 - step / max(steps, 1)) if decay else 1.0

    return LambdaLR(optimizer, share)
