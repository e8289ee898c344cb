"""Imports what `vllm serve` imports once it has found a GPU. Without one, it stops before that."""

import torch
import vllm.platforms.cuda
import vllm.vllm_flash_attn  # noqa: F401

torch.cuda.init()
