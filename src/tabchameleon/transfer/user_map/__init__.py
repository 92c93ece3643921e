"""What the user says about a table's columns. docs/maps.md is its manual.

formulas, codes   the two kinds of conversion, as text and at work
rules             the map's rows, read without a table
binding           those rows held against a table, and against the prior
recipe            what is then done to the raw columns, at fit and at every prediction
"""
