"""A first map from correlations alone: groups, phase and rough positions, for the sampler to start from.

Markers are pooled into nodes a few cM wide, nodes are joined end to end into lines, and every marker is then laid on
its nearest node. `outline` is the way in.

This is NumPy, because its shapes change with the data and each would cost JAX a compile.
"""
