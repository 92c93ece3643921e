"""Ranks, significance tests, figures and the HTML report. Takes data frames; knows nothing of training."""
