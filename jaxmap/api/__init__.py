"""What users call: each module or folder here is one public feature."""
