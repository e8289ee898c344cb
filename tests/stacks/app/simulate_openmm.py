import openmm

system = openmm.System()
system.addParticle(1.0)
openmm.Context(system, openmm.VerletIntegrator(0.001), openmm.Platform.getPlatformByName("CUDA"))
