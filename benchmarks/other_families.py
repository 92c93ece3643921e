"""The protocol of the `sites` study on four families that are kept out of the benchmark's catalogue.

    python benchmarks/other_families.py [--draws 5] [--out FILE.csv]

It needs the examples extra, and runs offline. The constants are those that users get. The true maps are
model-labelled. Fit and choose nothing on these families: they would then say nothing about new ones.
"""

import argparse

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from tabchameleon.transfer.settings import TransferSettings
from tabchameleon.validation.examples import Example, family_from_r
from tabchameleon.validation.family import NEGATIVE, POSITIVE, Task
from tabchameleon.validation.validating import compared, leave_each_out

LABELS = (0, 20, 100)


def _asks(path: str, column: str, condition: str, dropped: str, concepts: str) -> Example:
    """A site whose target is whether `column` meets `condition`."""

    def target(frame: pd.DataFrame) -> pd.Series:
        holds = frame.eval(f"`{column}` {condition}")
        return pd.Series(np.where(holds, POSITIVE, NEGATIVE)).where(frame[column].notna())

    return Example(path, target, f"{column} {dropped}", concepts)


def _measures(path: str, column: str, dropped: str, concepts: str) -> Example:
    return Example(path, lambda frame: frame[column], f"{column} {dropped}", concepts)


# fmt: off
FAMILIES: dict[str, tuple[Task, list[Example]]] = {
    "women_in_work": ("classification", [
        _asks("AER::PSID1976", "participation", "== 'yes'", "hours wage repwage fincome tax",
              "age education youngkids oldkids experience hage heducation hhours unemp"),
        _asks("AER::SwissLabor", "participation", "== 'yes'", "", "age education youngkids oldkids income"),
        _asks("wooldridge::cps91", "inlf", "== 1", "earns hours hrwage lwage union faminc",
              "age educ=education kidlt6=youngkids kidge6=oldkids exper=experience husage=hage "
              "huseduc=heducation hushrs=hhours nwifeinc=income black=race"),
        _asks("Ecdat::Workinghours", "hours", "> 0", "occupation",
              "age education child5=youngkids child13=oldkids income unemp nonwhite=race"),
    ]),
    "saw_a_doctor": ("classification", [
        _asks("AER::DoctorVisits", "visits", "> 0", "", "age gender income health nchronic=chronic private"),
        _asks("AER::NMES1988", "visits", "> 0", "nvisits ovisits novisits",
              "age gender income health chronic married school insurance=private employed afam=race"),
        _asks("COUNT::rwm1984", "docvis", "> 0", "",
              "age female=gender hhninc=income married educ=school outwork=employed kids=children"),
        _asks("AER::Medicaid1986", "visits", "> 0", "",
              "age gender income health1=health married school children ethnicity=race"),
    ]),
    "smoking": ("classification", [
        _asks("AER::SmokeBan", "smoker", "== 'yes'", "", "age gender education afam=race"),
        _asks("openintro::smoking", "smoke", "== 'Yes'", "amt_weekends amt_weekdays type",
              "age gender highest_qualification=education ethnicity=race gross_income=income"),
        _asks("wooldridge::smoke", "cigs", "> 0", "", "age educ=education white=race income"),
    ]),
    "college_grades": ("regression", [
        _measures("wooldridge::gpa1", "colGPA", "", "hsGPA=school male=sex"),
        _measures("wooldridge::gpa2", "colgpa", "", "sat female=sex white"),
        _measures("openintro::satgpa", "fy_gpa", "",
                  "hs_gpa=school sex sat_sum=sat sat_v=verbal sat_m=maths"),
        _measures("Stat2Data::FirstYearGPA", "GPA", "",
                  "HSGPA=school Male=sex SATV=verbal SATM=maths White=white"),
    ]),
}
# fmt: on


def measure(name: str, draws: int) -> pd.DataFrame:
    """Counts of labels x methods: AUC or Spearman's correlation, and the F1 of Chameleon+'s map."""
    task, examples = FAMILIES[name]
    family = family_from_r(name, task, {example.path.split("::")[1]: example for example in examples})
    outcomes = leave_each_out(family, compared(task, TransferSettings(), False), LABELS, draws)
    maps = outcomes.map_by_family().loc["chameleon_plus"].droplevel("family")
    return outcomes.curves().join(maps[["map_f1", "map_confident_right"]])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--out", help="also saves each family's figures")
    arguments = parser.parse_args()
    with threadpool_limits(1):
        found = {(task, name): measure(name, arguments.draws) for name, (task, _) in FAMILIES.items()}
    table = pd.concat(found, names=["task", "family", "labels"])
    if arguments.out:
        table.round(4).to_csv(arguments.out)
    for shown in (table, table.groupby(["task", "labels"]).mean()):
        print(shown.to_string(float_format="{:.3f}".format, na_rep=""), end="\n\n")
