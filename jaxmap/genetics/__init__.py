"""What the calls say of the inherited states: evidence, codings, reads, sexes, and correlation between markers."""
