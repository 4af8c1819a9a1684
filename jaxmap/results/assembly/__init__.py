"""A map against the physical positions of its markers. The fit never sees them, so it is an independent witness."""
