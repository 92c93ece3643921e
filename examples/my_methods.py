"""A meta-learner of your own: a linear model behind the paper's aligner, trained by Reptile.

Copy this file into a workspace, and list `my_methods.Linear` under `methods` in params.yaml.
"""

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from tabchameleon.workbench import Aligned, MetaSettings, Record, adapt, reptile


class Linear(Aligned):  # a Method that is given the pretrained aligner
    meta: MetaSettings = MetaSettings()  # filled from the profile
    penalty: float = 0.01  # a setting of its own

    def logits(self, context, aligner, rows, weights):
        x = self.align(context, aligner, rows)  # [episodes, rows, features]
        x = (x - x.mean(1, keepdim=True)) / (x.std(1, keepdim=True) + 0.1)
        return x @ weights.unflatten(1, (context.features, len(context.classes)))

    def support_loss(self, context, aligner):
        def loss(episodes, weights):
            logits = self.logits(context, aligner, episodes.support, weights)
            errors = cross_entropy(logits.mT, torch.tensor(episodes.labels).long(), reduction="none")
            return errors.mean(1).sum() + self.penalty * weights.square().sum()

        return loss

    def train(self, context, training):
        start = np.zeros(context.features * len(context.classes))
        loss = self.support_loss(context, training.aligner)
        weights = reptile(start, loss, training.episodes(context, self.meta.batch), self.meta)
        return Record(arrays={"weights/linear": weights, "aligner": training.aligner})

    def predictor(self, context, trained):
        aligner, start = trained.arrays["aligner"], trained.arrays["weights/linear"]

        def predict(episodes):
            weights = adapt(start, self.support_loss(context, aligner), episodes, self.meta)
            return self.logits(context, aligner, episodes.query, weights).softmax(2).numpy()

        return predict
