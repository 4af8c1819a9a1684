"""The Markov chain. It sees arrays only.

A kernel takes a key and a state, leaves the posterior invariant, and returns the new state with the share of its
proposals that it accepted. A draw from a conditional is always accepted. A model is a list of kernels.
"""
