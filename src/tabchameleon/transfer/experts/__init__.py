"""Models behind one protocol, and their blend."""
