"""What a researcher needs beside `Method` and `check_method`.

In docs/research/, extending.md has a whole example of a `Method`, and benchmark.md one of a `SiteMethod`.
"""

from tabchameleon.installs import needing_the_laboratory

with needing_the_laboratory("tabchameleon.workbench"):
    from tabchameleon.episodes.bank import Episodes
    from tabchameleon.learners.engine import MetaSettings
    from tabchameleon.methods.aligned import Aligned, adapt, reptile
    from tabchameleon.methods.method import Context, Predictor, Training, one_by_one
    from tabchameleon.records import Record
    from tabchameleon.study.sites.methods.own import SiteMethod
    from tabchameleon.study.tabular.trained import TrainedCell, load_cell

__all__ = [
    "Aligned",
    "Context",
    "Episodes",
    "MetaSettings",
    "Predictor",
    "Record",
    "SiteMethod",
    "TrainedCell",
    "Training",
    "adapt",
    "load_cell",
    "one_by_one",
    "reptile",
]
