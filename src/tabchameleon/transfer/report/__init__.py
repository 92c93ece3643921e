"""A model on one self-contained page, for the person who signs it off. `charts` has the numbers to draw."""
