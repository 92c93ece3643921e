"""Meta-learning algorithms and their objectives, in torch."""
