"""Studies: their settings, their units of work, the cell store and the MLflow mirror."""
