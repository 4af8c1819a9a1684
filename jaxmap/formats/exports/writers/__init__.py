"""One module for each format that can be written. Its name is the format's, and it is found by lying here.

Each has `write(family, path)`, the `SUFFIX` of its file, and what it `NEEDS`, a member of `exports.Needs`.
A writer tells crosses apart by their `scheme`, so that a new cross gets the nearest type with a note, or a refusal.
"""
