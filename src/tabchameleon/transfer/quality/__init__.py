"""How good a model is, and how to make it better.

checks        run after each fit: `leaks` among the columns, `odd_targets` and `odd_sources`
performance   the statement of quality, from cross-validation
unlabelled    the forecast for a site without labels, with the figures of `left_out` sources
later         the same figures and the calibration, on labels that arrive after `fit`
suggestion    which rows to label next; `labelled` knows those that have been
"""
