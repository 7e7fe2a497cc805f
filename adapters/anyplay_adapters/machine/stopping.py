"""Lets Stop reach a torch model between its layers, so that Stop need not cost a reload. For workers only."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch


@contextmanager
def between_layers(model: Any, check_stop: Callable[[], None]) -> Iterator[None]:
    stacks = [module for module in model.modules() if isinstance(module, torch.nn.ModuleList)]
    hooks = [layer.register_forward_pre_hook(lambda *_: check_stop()) for stack in stacks for layer in stack]
    try:
        yield
    finally:
        for hook in hooks:
            hook.remove()
