"""Sketch the groups of an outbred family, whose segregation types and phases are unknown.

views → parental → alignment → frames (with reordering and bridging) → filling → restating
"""
