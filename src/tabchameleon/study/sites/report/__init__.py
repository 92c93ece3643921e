"""The report of a study on sites."""
