"""Simulates on the GPU with OpenMM. pymbar imports JAX, which is meant to stay on the CPU."""

import openmm
import pymbar

system = openmm.System()
system.addParticle(1.0)
openmm.Context(system, openmm.VerletIntegrator(0.001), openmm.Platform.getPlatformByName("CUDA"))
print(pymbar.MBAR([[0.0, 0.0], [1.0, 1.0]], [1, 1]).f_k)
