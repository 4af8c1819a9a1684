"""The `Fit` that users hold: making one, editing it, saving it and loading it."""
