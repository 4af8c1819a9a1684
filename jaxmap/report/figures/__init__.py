"""Each chart, described once, for matplotlib and for the browser."""
