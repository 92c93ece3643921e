"""(11) From the process f to scores: logits without their offsets, or a standardised number."""

import numpy as np
from array_api_compat import array_namespace
from scipy.special import ndtri

from tabchameleon.records import Array
from tabchameleon.transfer.gaussian_process.inputs import SiteArrays
from tabchameleon.transfer.parameters import Parameters, Tensor
from tabchameleon.transfer.targets import normal_density

SITUATION = ("constant", "numbers", "many_classes", "no_labels", "size", "closeness")
"""What the log scale of the process is linear in."""
HALF_SIZE = 20
"""Labelled rows a class at which `size` is a half."""
LEAST_SPREAD = 0.05


def situation(site: SiteArrays, labelled: int) -> Tensor:
    classes = max(site.classes, 2)
    facts = {
        "constant": 1.0,
        "numbers": float(not site.classes),
        "many_classes": 1 - 2 / classes,
        "no_labels": float(not labelled),
        "size": labelled / (labelled + HALF_SIZE * classes),
        "closeness": site.closeness,
    }
    return array_namespace(site.covariance).asarray(
        [facts[name] for name in SITUATION], dtype=site.covariance.dtype
    )


def expected_scales(site: SiteArrays, labelled: int, process: Tensor, p: Parameters) -> tuple[Tensor, Tensor]:
    """The weights of the process and of the network. `process` [rows, outputs] is f on the site's rows.

    For classes, the first also follows a fitted power of the variance of f.
    """
    xp, facts = array_namespace(process), situation(site, labelled)
    spread = xp.mean((process - xp.mean(process, axis=0)) ** 2) + LEAST_SPREAD
    steepness = spread ** (p.spread_power * bool(site.classes))
    network = xp.exp(p.network_scale[0] + p.network_scale[1] * site.closeness)
    return xp.exp(facts @ p.scale) * steepness, network


def class_links(shares: Array | None, order: Array | None) -> Array:
    """[2, outputs, outputs]: matrices that turn f into logits, class by class and along the grades.

    `order` lists the classes from least to most. Without it the two are equal.
    """
    if shares is None:
        return np.ones((2, 1, 1))
    densities = normal_density(ndtri(shares))
    apart = np.diag(densities / shares)
    if order is None:
        return np.stack([apart, apart])
    # Grades are stretches of one normal variable. `means` are its means within them.
    at_thresholds = np.r_[0, normal_density(ndtri(shares[order].cumsum()[:-1] / shares.sum())), 0]
    means = np.empty(len(shares))
    means[order] = -np.diff(at_thresholds) / shares[order]
    return np.stack([apart, np.outer(means * densities / (shares @ means**2), means)])


def mixed_link(links: Tensor, p: Parameters) -> Tensor:
    share = p.grade_share / (1 + p.grade_share)
    return (1 - share) * links[0] + share * links[1]
