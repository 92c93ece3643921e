"""Row and feature splits, episode sampling and task banks."""
