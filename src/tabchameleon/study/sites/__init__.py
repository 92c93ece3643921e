"""The study on real sites: each is left out in turn, and its family's other sites are the sources."""
