"""The second paper's networks, in torch."""
