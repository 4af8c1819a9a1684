"""Running the sampler: padding groups to a few shapes, warming chains up, deciding when to stop, and keeping draws."""
