"""Which of a source's columns each new column is: candidates, then evidence, then a one-to-one posterior.

names, descriptions, values, meanings, context   the kinds of evidence
pair_model, pairs                                its weights, and the competition between pairs
conversions, categories, labels                  how a match's units, codes and classes correspond
source_effects                                   a source's effects, laid over a new column
comparison                                       all of that for one source
"""
