"""The study on one family, in this process and with no store."""

from collections.abc import Mapping, Sequence
from statistics import median_high

from tabchameleon.progress import Advance, silent
from tabchameleon.records import Record
from tabchameleon.study.profile import Labels, Result
from tabchameleon.study.sites.assessing import assess
from tabchameleon.study.sites.drawing import draw, most_labels
from tabchameleon.study.sites.family import Family
from tabchameleon.study.sites.loading import blaming
from tabchameleon.study.sites.methods.method import SiteMethod
from tabchameleon.study.sites.report.outcomes import Outcomes

LADDER = (10, 20, 50, 100, 200, 500, 1000)
RUNGS = 5


def label_counts(family: Family) -> list[int]:
    """No labels, and the first counts that give each class two rows and that half of the sites can spare."""
    least = 2 * max(len(site.classes) for site in family.sites)
    most = median_high(map(most_labels, family.sites))
    return [0, *([count for count in LADDER if least <= count <= most][:RUNGS] or [most])]


def leave_each_out(
    family: Family,
    methods: Mapping[str, SiteMethod],
    counts: Sequence[int],
    seeds: int,
    advance: Advance = silent,
) -> Outcomes:
    """With one draw for each seed."""
    results = []
    work = len(family.sites) * len(counts) * seeds * sum(method.fit_seconds for method in methods.values())
    for site in family.sites:
        for name, method in methods.items():
            with blaming(f"Leaving out {site.name}"):
                learned = method.learn(family.sources(site), family.task) if method.transfers else Record()
                predict = method.predictor(learned)
                for count in counts:
                    for seed in range(seeds):
                        if not method.cannot(family.task, count):
                            cell: Labels = {
                                "family": family.name,
                                "site": site.name,
                                "method": name,
                                "labels": count,
                                "seed": seed,
                            }
                            results.append(
                                Result(cell, Record(assess(predict, site, [draw(site, count, seed)], seed)))
                            )
                        advance(method.fit_seconds / work)
    return Outcomes.of(family.task, results, methods, counts)
