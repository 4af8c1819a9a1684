"""One module for each format that can be read. Its name is the format's, and it is found by lying here.

Each has `recognises(path, head) -> bool`, where `head` is `text.head(path)`, and `read(path, options) -> Genotypes`.
No two may recognise one file, apart from `table`, which is asked last. Reading a table imports them all, so a slow
library is imported where it is used. `jaxmap.read` sees to the parents, the user's cross and the phenotype file.
"""
