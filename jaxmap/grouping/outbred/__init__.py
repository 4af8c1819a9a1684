"""Draft the groups of an outbred family, whose segregation types and phases are unknown.

The steps are `views`, `frames` (from `parental`, `alignment`, `reordering` and `bridging`) and `filling`.
"""
