"""The settings and units of work of the three studies."""
