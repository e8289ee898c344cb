import numpy
from numba import cuda


@cuda.jit
def increment(values):
    values[cuda.grid(1)] += 1


increment[1, 2](cuda.to_device(numpy.zeros(2)))
