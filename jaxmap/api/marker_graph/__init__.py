"""The marker graph of a fit, as tables, files and a picture. `jaxmap.graph` does the numerical work."""
