"""Chameleon+: predictions for a new table from a few labelled rows, helped by tables with other columns."""

from tabchameleon.transfer.classifier import ChameleonClassifier
from tabchameleon.transfer.prior import Prior

__all__ = ["ChameleonClassifier", "Prior"]
