"""Which of a source's columns each new column is: candidates, then evidence, then a one-to-one posterior."""
