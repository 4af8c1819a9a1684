"""Changing a finished map: curating its groups, and placing new markers on it."""
