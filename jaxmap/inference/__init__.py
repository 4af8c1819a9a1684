"""Running the sampler: padding, starts, batches over cores or a device, and going on until the chains agree."""
