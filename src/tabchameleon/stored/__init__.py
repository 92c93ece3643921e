"""The files of priors and models, and the one way in which a model predicts.

This package imports nothing that trains a model or reads a table's file, so both are free to change.

operators/    the frozen arithmetic, from cells to predictions
scorer        a model as its operators in order; fresh models and loaded ones predict through it
files         what a file holds, by format; `declared` turns operators into that content and back
v1, v2        the operators of a model that an earlier release wrote
reasons       each column's part in a prediction
table, drift  the rows that come in, and whether they still look like those that the model has seen
"""
