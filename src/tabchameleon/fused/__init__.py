"""The compiled CPU engine: an optimisation of `learners.reptile`, tested against it.

In meta-training each lane of a vector belongs to one episode, so the kernels read as scalar code, run for a
whole meta-batch at once, and need no padding at any K, C or layer width. Reordering training has one network
only, and there the lanes are a layer's units.
"""
