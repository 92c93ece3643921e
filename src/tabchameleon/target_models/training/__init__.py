"""The training loops and their settings. They take arrays and records, and know nothing of units of work."""
