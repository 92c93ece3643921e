"""Leaving each site out in turn: what `chameleon validate` and the study on sites share.

`family` has the sites, `drawing` chooses their labelled rows, `methods/` predict, `scoring` and `assessing`
score them, and `report/` writes the page. It is part of the product, and imports nothing of the laboratory.
"""
