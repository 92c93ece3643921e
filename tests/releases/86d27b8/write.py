"""How this folder was written, with tabchameleon at 86d27b8 installed: `python write.py`, in the folder.

Never run it with a later version. The files stand for what users have stored. All rows are made up.
"""

import json
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from tabchameleon import ChameleonClassifier, ChameleonRegressor, Prior
from tabchameleon.transfer.settings import TransferSettings

SMALL = TransferSettings(network={"hidden": (16, 16), "steps": 400})  # for small files
DISTRICTS = np.array([f"District {letter}" for letter in "ABCDEFGHIJKLMNO"])


def patients(rows, seed):
    rng = np.random.default_rng(seed)
    age, build, enzyme, district = (*rng.normal(size=(3, rows)), rng.integers(15, size=rows))
    smoker, ward = rng.random(rows) < 0.35, rng.choice(3, rows, p=[0.55, 0.3, 0.15])
    grade = rng.choice(4, rows, p=[0.4, 0.3, 0.2, 0.1])
    frame = pd.DataFrame(
        {
            "age": np.round(55 + 9 * age),
            "weight": np.round(78 + 11 * build + 3 * rng.normal(size=rows), 1),
            "height": np.round(170 + 6 * build + 6 * rng.normal(size=rows)),
            "enzyme": np.round(np.exp(0.7 * enzyme), 3),
            "smoker": np.where(smoker, "yes", "no"),
            "ward": np.array(["007", "012", "A3"])[ward],
            "district": DISTRICTS[district],
            "grade": grade + 1.0,
        }
    )
    risk = age + 0.8 * enzyme + smoker + 0.5 * ward + 0.1 * district + 0.3 * grade + age * build
    risk += 0.5 * rng.normal(size=rows)
    return frame.mask(rng.random(frame.shape) < 0.05), (risk - 1.65) / 2


def sick(frame, risk):
    return frame, np.where(risk > 0, "sick", "well")


def graded(frame, risk):
    return frame, np.digitize(risk, [-0.4, 0.5]) + 1


def in_other_units(frame, y):
    changed = frame.assign(
        weight=(frame.weight * 2.2046).round(1),
        enzyme=frame.enzyme * 1000,
        height=(frame.height - 100) * 0.77,
        smoker=frame.smoker.map({"yes": 1, "no": 2}),
        ward=frame.ward.map({"007": "c", "012": "a", "A3": "b"}),
    )
    return changed, y


def as_a_clinic_types_them(frame, y):
    typed = pd.DataFrame(
        {
            "record": [f"P{number:04}" for number in range(len(frame))],
            "Alter": frame.age.fillna(-9),
            "body weight": (frame.weight * 2.2046).round(1),
            "inches": (frame.height / 2.54).round(1),
            "enzyme": np.log10(frame.enzyme).round(3),
            "Raucher": frame.smoker.map({"yes": "ja", "no": "nein"}).fillna("unbekannt"),
            "ward": frame.ward,
            "grade": 5 - frame.grade,
            "desk": np.arange(len(frame)) % 3,
        }
    )
    return typed, y


MAP = {
    "Alter": {"match": "age", "missing": [-9]},
    "body weight": {"match": "weight", "conversion": "value / 2.2046"},
    "inches": {"match": "height", "conversion": "=ROUND(value * 2.54)"},
    "enzyme": {"match": "enzyme", "conversion": "10 ^ value"},
    "Raucher": {"match": "smoker", "conversion": "ja -> yes, nein -> no", "missing": ["unbekannt"]},
    "grade": {"match": "grade", "conversion": "4 -> 1, 3 -> 2, 2 -> 3, 1 -> 4"},
    "desk": {"ignore": True},
    "bmi": {"match": None, "conversion": "703 * `body weight` / inches ** 2"},
    "old smoker": {"match": None, "conversion": "Alter >= 60 and Raucher == 'ja'"},
}


def flags(rows, seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.integers(2, size=(rows, 4)), columns=list("abcd")), rng.integers(2, size=rows)


def later(frame):
    """Rows to predict, among them some far outside the others, an empty one and an unknown category."""
    rows = frame[-30:].reset_index(drop=True)
    measured = [name for name in rows.select_dtypes("number") if rows[name].nunique() > 12]
    for row, factor in enumerate([1000, -1000, 4, 0.1]):
        rows.loc[row, measured] *= factor
    rows.loc[4, rows.columns[1:]] = np.nan
    if "district" in rows:
        rows.loc[5, "district"], rows.loc[6, "district"] = "Elsewhere", "DISTRICT  c"
    return rows


def chameleon(*words):
    command = [sys.executable, "-m", "tabchameleon.cli", *map(str, words)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def record(name, rows):
    """What the model answers once it is loaded, in Python and by command."""
    file, path = f"{name}.model", f"{name}.csv"
    numeric = name.startswith("number")
    model = (ChameleonRegressor if numeric else ChameleonClassifier).load(file)
    performance, gain = model.performance_, model.transfer_gain_
    expected = {
        "alignment": model.alignment_.to_dict("list"),
        "notes": model.notes_,
        "gain": [gain.estimate, *gain.interval, gain.used, str(gain)],
        "performance": {
            "basis": performance.basis,
            "rows": performance.rows,
            "metrics": {key: [m.estimate, *m.interval] for key, m in performance.metrics.items()},
            "sites": performance.sites,
        },
        "importance": model.importance_.tolist(),
        "predict": model.predict(rows).tolist(),
        "predict command": chameleon("predict", file, path, "--out", "-"),
    }
    if not numeric:
        expected |= {"classes": model.classes_.tolist(), "probabilities": model.predict_proba(rows).tolist()}
    elif gain.rows:
        expected["intervals"] = {p: model.predict_interval(rows, p).tolist() for p in (0.5, 0.9, 0.999)}
    if model.prior:
        expected["harmonise"] = model.harmonise(rows).to_dict("list")
        expected["harmonise command"] = chameleon("harmonise", file, path, "--out", "-")
    Path(f"{name}.json").write_text(json.dumps(expected) + "\n")
    print(name, model.fitted_.model.weights, model.fitted_.transform.power)


def write(name, model, site, labelled, **options):
    X, y = site
    model.fit(X[: labelled or 150], y[:labelled] if labelled else None, X[labelled or 150 : -30], **options)
    model.save(f"{name}.model")
    later(X).to_csv(f"{name}.csv", index=False)
    record(name, pd.read_csv(f"{name}.csv", dtype={"ward": str}))


def priors():
    def summary(name, table):
        return Prior.learn([table], names=[name], summary_only=True)

    sources = [patients(700, 0), patients(400, 1)]
    X, y = sick(*patients(300, 2))
    found = {
        "networks": Prior.learn([sick(*s) for s in sources], names=["north", "south"], settings=SMALL),
        "grades": Prior.learn([graded(*sources[0])], settings=SMALL),
        "costs": Prior.learn([(X, np.exp(risk)) for X, risk in sources], names=["north", "south"]),
        "summary": summary("east", (X, y)),
        "partly_labelled": summary("west", (X, np.where(np.arange(len(y)) < 40, y, None))),
    }
    found["combined"] = Prior.combine([found["summary"], summary("coast", sick(*patients(350, 3)))])
    for name, prior in found.items():
        prior.save(f"{name}.prior")
    return found


def models(known):
    def classifier(prior=None):
        return ChameleonClassifier(known.get(prior))

    write("same_instruments", classifier("networks"), sick(*patients(260, 10)), 120)
    write("other_units", classifier("networks"), in_other_units(*sick(*patients(260, 11))), 80)
    write("no_labels", classifier("networks"), in_other_units(*sick(*patients(260, 12))), 0, prevalence=0.3)
    write("no_labels_one_source", classifier("summary"), sick(*patients(200, 13)), 0)
    write("three_classes", classifier("grades"), graded(*patients(200, 14)), 60)
    write("many_rows", classifier("combined"), sick(*patients(760, 15)), 700)
    write("no_prior", classifier(), sick(*patients(120, 16)), 60)
    write(
        "mapped",
        classifier("networks"),
        as_a_clinic_types_them(*sick(*patients(200, 17))),
        50,
        column_map=MAP,
    )
    write("repeated_rows", classifier(), flags(1040, 18), 1000)
    write("few_repeated_rows", classifier(), flags(240, 19), 200)

    X, risk = patients(160, 20)
    targets = {
        "signed": (10 * risk, 60),
        "plain": (np.round(50 + 5 * risk, 1), 60),
        "root": (np.round((4 + 1.3 * risk).clip(0.1) ** 2, 2), 100),
        "log": (np.round(1000 * np.exp(risk)), 60),
        "with_zeros": (np.floor(2 * np.exp(1.3 * risk)), 100),
        "few_labels": (np.round(1000 * np.exp(risk)), 7),
        "no_labels": (risk, 0),
    }
    for name, (y, labelled) in targets.items():
        write(f"number_{name}", ChameleonRegressor(known["costs"]), (X, y), labelled)


def by_command():
    """A file with decimal commas, adapted with a map file. The map that it writes is kept too."""
    X, y = sick(*patients(130, 30))
    style = {"sep": ";", "decimal": ",", "index": False}
    X.assign(label=y)[:100].to_csv("decimal_commas.labelled.csv", **style)
    later(X).to_csv("decimal_commas.csv", **style)
    Path("given.map.csv").write_text("column,match,conversion,missing\nenzyme,enzyme,value * 1.1,0.5\n")
    adapt = "combined.prior decimal_commas.labelled.csv --target label --map given.map.csv"
    chameleon("adapt", *adapt.split(), "--out", "decimal_commas.model", "--map-out", "written.map.csv")
    record("decimal_commas", pd.read_csv("decimal_commas.csv", sep=";", dtype=str))


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    models(priors())
    by_command()
