"""How good a model is, and how to make it better.

metrics, left_out   figures with intervals, from labelled rows or from a prior alone; `performance` words them
later               the same figures, on labels that arrive after `fit`
drift               whether later rows still look like those that the model was adapted to
suggestion          which rows to label next; `labelled` knows those that have been
"""
