"""Every method that a study on sites can name."""

from tabchameleon.extension.registry import Registry
from tabchameleon.study.sites.methods.networks import Chameleon, Frozen, Pad
from tabchameleon.study.sites.methods.told import AllLabels, BoostingOnTrueMap, PooledOnTrueMap
from tabchameleon.validation.methods.baselines import ExtraTrees, Logistic, SumOfRanks
from tabchameleon.validation.methods.chameleon import ChameleonPlus, SupportOnly
from tabchameleon.validation.methods.method import Competitor
from tabchameleon.validation.methods.pooled import Pooled

BUILT_IN: tuple[type[Competitor], ...] = (
    *(ChameleonPlus, SupportOnly, Logistic, ExtraTrees, Pooled, SumOfRanks),
    *(Pad, Frozen, Chameleon),
    *(PooledOnTrueMap, BoostingOnTrueMap, AllLabels),
)
METHODS = Registry({method.kind: method for method in BUILT_IN})
