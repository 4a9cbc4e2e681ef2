"""The optimiser of the starter weights, which get few steps and so must learn much from each."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)  # from Jordan et al. 2024, "Muon"
MOMENTUM = 0.95


def orthogonalise(matrix: Tensor) -> Tensor:
    """About the nearest matrix whose singular values are all 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalise(matrix.T).T
    a, b, c = NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix


class Muon(torch.optim.Adam):
    """Orthogonalised momentum for the hidden convolutions, and Adam for everything else.

    `torch.optim.Muon` takes only 2D parameters and works in bfloat16, which many CPUs emulate slowly.
    """

    def __init__(self, params: Iterable[nn.Parameter], lr: float, kernel_decay: float = 0.05) -> None:
        kernels: list[Tensor] = []
        others: list[Tensor] = []
        for parameter in params:
            (kernels if parameter.ndim > 2 and min(parameter.shape[:2]) >= 8 else others).append(parameter)
        groups: list[dict[str, Any]] = [{"params": kernels, "kernel_decay": kernel_decay}, {"params": others}]
        super().__init__(groups, lr=lr, betas=(0.9, 0.99))

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        kernels, others = self.param_groups
        nn.utils.clip_grad_norm_([*kernels["params"], *others["params"]], 1.0)
        for kernel in kernels["params"]:
            if kernel.grad is None:
                continue
            state = self.state[kernel]
            if not state:  # Adam expects every state that it loads to count its steps
                state.update(step=torch.zeros(()), momentum=torch.zeros_like(kernel))
            state["momentum"].lerp_(kernel.grad, 1 - MOMENTUM)
            direction = orthogonalise(kernel.grad.lerp(state["momentum"], MOMENTUM).flatten(1))
            kernel.mul_(1 - kernels["lr"] * kernels["kernel_decay"])
            kernel.sub_(direction.reshape(kernel.shape), alpha=kernels["lr"])
            kernel.grad = None  # so that Adam passes over it
        return super().step(closure)
