"""Chameleon+ and the baselines, as methods that can be scored at a site."""
