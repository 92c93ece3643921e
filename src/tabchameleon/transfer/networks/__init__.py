"""The expert for sites that share their instruments. It needs no names, and a prior of classes with networks.

network, distributions   what a source keeps for it: a classifier trained under column masks, and a copula
joint/                   samples whole column maps; `evidence` hands the learned matcher its verdict
maps, expert             feed the site's rows to the sources' networks through the likeliest maps
"""
