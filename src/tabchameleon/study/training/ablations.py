"""The parts of the model that the training study takes out in turn."""

from collections.abc import Mapping
from dataclasses import dataclass, field

Fixed = Mapping[str, Mapping[tuple[int, ...], float]]
"""Parameters that keep a value, by their names and their positions. An empty position stands for all."""
NONE = 1e-9
"""A variance or a share that stands for 0."""
NEVER = -1e4
"""Log odds that stand for that."""
WHOLE = "whole"


@dataclass(frozen=True)
class Variant:
    line: str
    fixed: Fixed = field(default_factory=dict)
    trained: bool = True
    matched_only: bool = True


VARIANTS = {
    WHOLE: Variant("The model that users get."),
    "untrained": Variant("The plain numbers from which meta-training starts.", trained=False),
    "no_kernel": Variant("The additive part alone.", {"regime_kernel": {(): NONE}}),
    "no_label_relevance": Variant("The kernel's weights ignore the labels.", {"relevance": {(1,): 0}}),
    "never_crisp": Variant("Every site is taken to be noisy.", {"crisp_log_odds": {(): NEVER}}),
    "no_chance_separation": Variant(
        "A few labels that separate are taken for low noise.", {"chance_separation": {(): 0}}
    ),
    "never_unlike": Variant("Every site is taken to be like its sources.", {"unlike_log_odds": {(): NEVER}}),
    "no_curve_growth": Variant("A curve that stands out gains no variance.", {"curve_growth": {(): 0}}),
    "no_directions": Variant("Matched columns are taken to run the same way.", {"direction": {(0,): -NEVER}}),
    "no_grades": Variant("Ordered classes are treated as unordered.", {"grade_share": {(): 0}}),
    "no_networks": Variant(
        "The sources' networks are not asked.", {"network_scale": {(0,): -30}, "network_share": {(0,): -30}}
    ),
    "unmatched_columns": Variant(
        "With no labels, unmatched columns may move a prediction too.", matched_only=False
    ),
}
