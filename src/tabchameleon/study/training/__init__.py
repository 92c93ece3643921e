"""The study that fits Chameleon+'s constants: the paper's scheme, on real tables.

episodes, made_up   sites with their sources and true maps: real ones, and halves of one table
matcher             `pretrain`: reordering training, which fits the pair model to the true maps
tasks, meta         `meta_train`: gradient descent on the model's parameters, across all those schemas
ablations           the parts that are taken out in turn
units, profile      that work as a profile of the pipeline; `report` writes its page and the constants
"""
