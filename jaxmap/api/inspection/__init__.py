"""What was read and how sound it looks, with no fit and no JAX."""
