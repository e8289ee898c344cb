"""Prepares features on the GPU with numba, and trains on the CPU with xgboost."""

import numpy
import xgboost
from numba import cuda


@cuda.jit
def increment(values):
    values[cuda.grid(1), 0] += 1


features = cuda.to_device(numpy.eye(2))
increment[1, 2](features)
xgboost.train({}, xgboost.DMatrix(features.copy_to_host(), label=[0, 1]))
