"""The matcher for sites that share their instruments: it needs no names.

It assumes that a matched column has the source column's distribution, perhaps in other units or codes or in
a shifted population, and the same ties to the labels and to the other columns. Under that model it samples
whole maps. Between unlike sites the assumption fails, so the learned matcher decides how far to believe it.
"""
