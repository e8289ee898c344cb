"""Imports the kernels that SGLang's server imports once it has found a GPU."""

import sgl_kernel  # noqa: F401
import torch

torch.cuda.init()
