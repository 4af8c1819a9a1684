"""What the user knows before a fit: groups, an order, anchors, an assembly, and which chromosome is the X."""
