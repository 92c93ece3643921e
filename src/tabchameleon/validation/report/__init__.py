"""The page and the tables of results on sites."""
