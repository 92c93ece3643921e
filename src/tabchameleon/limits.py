"""Limits on settings. Apart from `settings`, so that a command's options can use them without pydantic."""

LIMITS = {
    **dict.fromkeys(("steps", "epochs"), 100_000_000),
    **dict.fromkeys(("episodes", "validation_episodes", "test_episodes"), 1_000_000),
    **dict.fromkeys(("batch", "shots", "queries", "support", "query", "points", "trees"), 100_000),
    **dict.fromkeys(("inner_steps", "target_steps", "draws", "ways", "crop", "resize"), 10_000),
    **dict.fromkeys(("width", "widths", "aligner_widths", "base_widths"), 10_000),
    "seeds": 2**63 - 1,
}
"""The largest count that a key may have, wherever it stands. More is a slip that would fill the memory or
never end. docs/research/keys.md states them."""
