"""`check_method`: whether a method's scores can be trusted, and stored."""

from typing import Any

from tabchameleon.extension.registry import load
from tabchameleon.methods.method import Method
from tabchameleon.methods.registry import METHODS as TABULAR_METHODS
from tabchameleon.study.sites.checking import check_site_method
from tabchameleon.study.sites.methods.registry import METHODS as SITE_METHODS
from tabchameleon.study.sites.peeking import opened_files
from tabchameleon.study.tabular import checking as tabular
from tabchameleon.validation.methods.method import Competitor


def check_method(method: Method | Competitor | type[Method | Competitor] | str, **params: Any) -> None:
    """Runs a `Method` or a `SiteMethod` on small made-up tables, and raises AssertionError if it is not fair.

    Either must give the same result twice. A `Method` must learn nothing from test rows, their labels or
    held-back columns, and let no episode's labels reach another. A `SiteMethod` must not read the labels of
    the rows that it is scored on, nor the true map, nor the files that hold them. A method that returns the
    wrong thing raises `InputError`, as it would in a study.

    An instance is checked as it is. A class, an import path or a built-in name is built with `params`.

    >>> check_method("logistic")
    """
    with opened_files() as opened:  # a module may read a file as it is imported
        found = _named(method) if isinstance(method, str) else method
    if isinstance(found, type) and issubclass(found, Competitor):
        check_site_method(found(**params), opened)
    elif isinstance(found, Competitor) and not params:
        check_site_method(found, opened)
    else:
        tabular.check_method(method, **params)  # type: ignore[arg-type]  # it refuses anything else


def _named(name: str) -> Any:
    """A name that both kinds of study have is the tabular one's."""
    if name in SITE_METHODS and name not in TABULAR_METHODS:
        return SITE_METHODS[name]
    return load(name)[0] if "." in name or ":" in name else None
