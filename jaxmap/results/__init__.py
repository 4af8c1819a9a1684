"""A map with its posterior, and what is read from it: tables, a summary, the verdict and questions about order."""
