"""The study on one family, in this process and with no store."""

import itertools
from collections.abc import Mapping, Sequence
from statistics import median_high

from tabchameleon.progress import Advance, silent
from tabchameleon.transfer.settings import TransferSettings
from tabchameleon.validation.assessing import assess
from tabchameleon.validation.drawing import draw, most_labels
from tabchameleon.validation.family import Family, Site, Task, blaming
from tabchameleon.validation.methods.baselines import ExtraTrees, Logistic
from tabchameleon.validation.methods.chameleon import ChameleonPlus, SupportOnly
from tabchameleon.validation.methods.method import Competitor
from tabchameleon.validation.methods.pooled import Pooled
from tabchameleon.validation.report.outcomes import Outcomes

LADDER = (10, 20, 50, 100, 200, 500, 1000)
RUNGS = 5
MOST_PRIORS, USUAL_DRAWS = 10, 10


def compared(task: Task, settings: TransferSettings, summary_only: bool) -> dict[str, Competitor]:
    """Chameleon+ as the user would run it, and its rivals, by title."""
    ours = ChameleonPlus(settings=settings, summary_only=summary_only)
    methods = (ours, SupportOnly(settings=settings), Logistic(), ExtraTrees(), Pooled())
    return {method.title(task): method for method in methods}


def label_counts(family: Family) -> list[int]:
    """No labels, and the first counts that give each class two rows and that half of the sites can spare."""
    least = 2 * max(len(site.classes) for site in family.sites)
    most = median_high(map(most_labels, family.sites))
    return [0, *([count for count in LADDER if least <= count <= most][:RUNGS] or [most])]


def usual_draws(sites: int) -> int:
    """A draw at every site costs sites x sources, and many sites steady a mean as many draws do."""
    return min(max(USUAL_DRAWS * MOST_PRIORS**2 // sites**2, 1), USUAL_DRAWS)


def left_out_together(family: Family) -> list[Sequence[Site]]:
    """One site at a time, or a tenth of many, since every prior must link all of its sources anew."""
    return [family.sites[first::MOST_PRIORS] for first in range(min(len(family.sites), MOST_PRIORS))]


def leave_each_out(
    family: Family,
    methods: Mapping[str, Competitor],
    counts: Sequence[int],
    seeds: int,
    advance: Advance = silent,
) -> Outcomes:
    """With one draw for each seed."""
    results = []
    work = len(family.sites) * len(counts) * seeds * sum(method.fit_seconds for method in methods.values())
    for name, method in methods.items():
        learned = {}
        for source in family.sites:
            with blaming(f"Learning from {source.name}"):
                learned[source.name] = method.learn(source)
        for sites in left_out_together(family):
            allowed = [family.sources(site) for site in sites]
            sources = [source.name for source in family.sites if all(source in own for own in allowed)]
            with blaming(f"Leaving out {', '.join(site.name for site in sites)}"):
                predict = method.predictor(method.combine([learned[source] for source in sources]))
            for site, count, seed in itertools.product(sites, counts, range(seeds)):
                if not method.cannot(family.task, count):
                    cell = {"family": family.name, "site": site.name, "method": name}
                    drawn = [draw(site, count, seed)]
                    with blaming(f"Leaving out {site.name}"):
                        outcome = assess(predict, site, drawn, seed, family.true_map, sources)
                    results.append(outcome | cell | {"labels": count, "seed": seed})
                advance(method.fit_seconds / work)
    return Outcomes.of(family.task, results, methods, counts)
