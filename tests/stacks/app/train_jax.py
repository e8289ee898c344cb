import jax
import jax.numpy as jnp

with jax.default_device(jax.devices("cuda")[0]):
    print(jnp.ones(2).sum())
