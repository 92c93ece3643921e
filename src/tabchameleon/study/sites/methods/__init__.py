"""What the study on sites compares."""
