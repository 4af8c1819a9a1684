"""A map against another map of the same markers, of which only groups and positions are known."""
