"""The sampler for other people's programs: pure functions, a NumPyro kernel, and draws in ArviZ's layout."""
