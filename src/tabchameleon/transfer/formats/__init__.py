"""What priors and models hold beside their operators, key by key. `stored` has the files and the operators.

Renaming a class or a field elsewhere does not change a file. A later release may add keys, and must read
their absence as a default.
"""
