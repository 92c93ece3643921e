"""The benchmark's real sites: where each table is published, how it is prepared, and its true map.

The catalogue is the TOML files beside this one, which hold no rows. `entries` declares their form, `fetching`
downloads a public file, `formats` reads it, `preparing` applies its `steps`,
and `building` makes a family of the tables.
docs/research/benchmark.md describes it for users.
"""
