"""FROZEN. The operators that stored models are made of: the same cells give the same numbers for ever.

An operator is a dataclass of plain data. Its fields are the keys in a model's file, and its methods are pure.
Never edit what one computes, a constant that it uses, or the name of a field. To compute something else, add
an operator with a new `kind`, and raise `files.FORMAT`. tests/releases/ fails on any other change.

Step                Module                                With
apply the map       recipe, readings                      codes, formulas
encode              encoder                               names, cells, numbers
score               additive, kernel, networks, total     numerics
output              output
format 1            first_release
"""
