"""A seeded, resumable training loop for small convolutional networks on a CPU."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from spicula.core.files import atomic

_SAVE_EVERY = 100
_WARM_UP = 30


def fit(
    network: nn.Module,
    loss_of: Callable[[np.random.Generator], Tensor],
    *,
    steps: int,
    seed: int,
    rate: float,
    checkpoint: Path | None = None,
    on_step: Callable[[], None] = lambda: None,
) -> None:
    """Minimise `loss_of`, which draws a batch. A run resumed from `checkpoint` ends the same."""
    network.to(memory_format=torch.channels_last_3d).train()  # type: ignore[call-overload]
    kernels = [p for p in network.parameters() if p.ndim > 2 and len(p) > 1]
    # Muon takes matrices only, so it steps views that share the kernels' memory.
    matrices = [_as_matrix(p.data) for p in kernels]
    rest = [p for p in network.parameters() if not any(p is kernel for kernel in kernels)]
    optimisers = [
        torch.optim.Muon(matrices, rate, weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(rest, rate, weight_decay=0.0),
    ]
    parts: list[nn.Module | torch.optim.Optimizer] = [network, *optimisers]
    done = 0
    if checkpoint and checkpoint.exists():
        done, *states = torch.load(checkpoint, weights_only=True)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    for _ in range(done):
        on_step()
    for step in range(done, steps):
        with torch.autocast("cpu", torch.bfloat16):
            loss = loss_of(np.random.default_rng([seed, step]))
        network.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        for kernel, matrix in zip(kernels, matrices, strict=True):
            matrix.grad = None if kernel.grad is None else _as_matrix(kernel.grad)
        for optimiser in optimisers:
            decay = min((step + 1) / _WARM_UP, 1, (1 - step / steps) / 0.7)
            optimiser.param_groups[0]["lr"] = rate * decay
            optimiser.step()
        on_step()
        if checkpoint and ((step + 1) % _SAVE_EVERY == 0 or step + 1 == steps):
            with atomic(checkpoint) as path:
                torch.save([step + 1, *(part.state_dict() for part in parts)], path)
    network.eval()


def _as_matrix(kernel: Tensor) -> Tensor:
    return kernel.movedim(1, -1).view(len(kernel), -1)
