"""A first map, for the sampler to start from: groups, phase and rough positions. `outline` is the way in.

A sample of the markers is pooled into `nodes`, whose tightly linked sets are put in order as `lines`. Phased, these are
the `frames` of `pieces` of chromosomes, and the multipoint likelihood decides which pieces to join (`judging`). Every
marker is then laid on a piece, and those that none explains are the sample of the next of the `rounds`. After sampling,
`review` judges the groups again.

This is NumPy, because its shapes change with the data and each would cost JAX a compile.
"""
