"""The report of a study of target models."""
