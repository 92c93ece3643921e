"""How a method is named, found and known, whichever kind of study it is in.

`registry` finds a method by its name or import path, `code` hashes a user's source text, and `revision` puts
that into the keys of its stored results.
"""
