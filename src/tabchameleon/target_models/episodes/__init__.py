"""Sinusoids, Gaussians and N-way episodes."""
