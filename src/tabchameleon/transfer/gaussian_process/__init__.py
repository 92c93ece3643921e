"""The model: one Gaussian process on a site's target, whose prior is carried over from the sources.

features       the site's columns as features that mean the same in any unit
effects        the sources' effects, laid over those features; `inputs` gathers all that the model reads
coefficients   the prior that those effects give, which is all there is without labels
update         what the labels add; `many_rows` does the same for more rows than a kernel can hold
link           from the process to logits or a standardised number
expectations   the directions that the user expects
process        all of that for one site, ending in stored operators

`coefficients`, `update` and `link` are written against the array API. Users run them on NumPy, and
meta-training runs the same code on torch. The numbers in their comments are the equations of docs/method.md.
"""
