"""Loads JAX's CUDA plugin. Without a GPU, its check of versions would stop it before that."""

import os

import jax

os.environ["JAX_SKIP_CUDA_CONSTRAINTS_CHECK"] = "1"
print(jax.devices("cuda"))
