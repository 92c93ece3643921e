"""What the user says about a table's columns. docs/guide/maps.md is its manual.

rules                          the map's lines, read without a table
ranges, spreadsheet_formulas   two spellings within a line
binding                        those lines held against a table, and against the prior
steps, readings                what is then done to the raw columns, as a stored recipe
"""
