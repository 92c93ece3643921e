"""Wrote typed/: made-up rows in files that declare their types, and what release 86d27b8 made of them.

Run it with that release: python write_typed.py
"""

import datetime
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat

HEALTH = {1: "Excellent", 2: "Very good", 3: "Good", 4: "Fair", 5: "Poor"}
LABELS = {"health": HEALTH, "sex": {1: "Male", 2: "Female"}, "trust": {1: "None", 2: ".", 3: ".", 4: "Full"}}
MAP = """column,match,conversion,missing
health,grade,"Excellent -> 1, Very good -> 1, Good -> 2, Fair -> 3",Poor
sex,male,"value == ""Male\""",
"""


def rows(seed, count):
    rng = np.random.default_rng(seed)
    sick = np.arange(count) % 2
    columns = {
        "health": 1 + rng.binomial(4, 0.3 + 0.3 * sick),
        "sex": 1 + (rng.random(count) < 0.6 - 0.3 * sick),
        "trust": 1 + rng.binomial(3, 0.6 - 0.2 * sick),
        "sugar": np.round(rng.normal(5.5 + 0.4 * sick, 0.3), 1).astype(np.float32),
        "seen": 20000.0 + rng.integers(0, 300, count) + 100 * sick,
        "sick": sick,
    }
    return pd.DataFrame(columns)


def chameleon(command):
    subprocess.run([sys.executable, "-m", "tabchameleon.cli", *command.split()], check=True)


os.chdir(Path(__file__).with_name("typed"))
source, site = rows(0, 200), rows(1, 60)
source = source.assign(grade=source.health.map({1: 1, 2: 1, 3: 2, 4: 3}), male=2 - source.sex)
source[["grade", "male", "sugar", "sick"]].to_csv("source.csv", index=False)
pyreadstat.write_sav(site, "rows.sav", variable_value_labels=LABELS, variable_measure={"health": "ordinal"})
site.to_stata("rows.dta", write_index=False, value_labels=LABELS, convert_dates={}, version=118)
stata = Path("rows.dta").read_bytes()  # a date in a format that pyreadstat does not convert
Path("rows.dta").write_bytes(stata.replace(b"%10.0g".ljust(13, b"\0"), b"%tdDD/NN/CCYY"))
site.assign(sex=site.sex.astype("category")).to_parquet("rows.parquet")
site.assign(
    seen=[datetime.time(8 + int(day) % 3) for day in site.seen], sugar=site.sugar.map("{:.1f} mmol/L".format)
).to_excel("rows.xlsx", index=False)
Path("labels.map.csv").write_text(MAP)
chameleon("learn source.csv --target sick --summary-only --out source.prior")
for suffix in ("sav", "dta", "parquet", "xlsx"):
    given = " --map labels.map.csv" * (suffix == "sav")
    chameleon(f"adapt source.prior rows.{suffix} --target sick --out {suffix}.model{given}")
    chameleon(f"predict {suffix}.model rows.{suffix} --out {suffix}.predicted.csv")
chameleon("harmonise sav.model rows.sav --out sav.harmonised.csv")
