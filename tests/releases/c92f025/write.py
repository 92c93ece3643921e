"""How this folder was written, with tabchameleon at c92f025 installed: `python write.py FOLDER`.

Never run it with a later version. The files stand for what users have stored. All rows are made up.
"""

import json
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from tabchameleon import ChameleonClassifier, Prior


def patients(rows, seed):
    rng = np.random.default_rng(seed)
    sick, build = np.arange(rows) % 2, rng.normal(size=rows)
    frame = pd.DataFrame(
        {
            "age": np.round(50 + 6 * sick + 9 * rng.normal(size=rows)),
            "weight": np.round(78 + 4 * sick + 11 * build + 3 * rng.normal(size=rows), 1),
            "height": np.round(170 + 9 * build - 4 * sick + 3 * rng.normal(size=rows)),
            "enzyme": np.round(np.exp(0.7 * sick + 0.6 * rng.normal(size=rows)), 3),
            "smoker": np.where(rng.random(rows) < 0.15 + 0.4 * sick, "yes", "no"),
            "ward": np.array(["007", "012", "A3"])[rng.binomial(2, 0.15 + 0.45 * sick)],
        }
    )
    return frame.mask(rng.random(frame.shape) < 0.03), np.array(["well", "sick"])[sick]


def blobs(rows, seed, columns, classes):
    labels = np.arange(rows) % classes
    centres = np.random.default_rng(classes).normal(size=(classes, columns)) * classes / 6
    values = np.random.default_rng(seed).normal(size=(rows, columns)) + centres[labels]
    return pd.DataFrame((values + 2 * np.arange(columns)).round(2)).add_prefix("gene_"), labels


def rescaled(frame):
    return frame.assign(weight=frame.weight * 2.2046, height=frame.height / 2.54, enzyme=frame.enzyme * 1000)


def recoded(frame):
    return frame.assign(
        smoker=frame.smoker.map({"yes": 1, "no": 2}), ward=frame.ward.map({"007": "c", "012": "a", "A3": "b"})
    )


def main(folder):
    priors = {
        "patients": Prior.learn([patients(600, 0), patients(300, 1)]),
        "wide": Prior.learn([blobs(400, 0, 40, 2)]),
        "many_classes": Prior.learn([blobs(720, 0, 5, 12)]),
    }
    cases = {
        "category_007": ("patients", patients(60, 2), 20),
        "rescaled": ("patients", (rescaled(patients(120, 3)[0]), patients(120, 3)[1]), 80),
        "recoded": ("patients", (recoded(patients(120, 4)[0]), patients(120, 4)[1]), 80),
        "wide": ("wide", blobs(40, 5, 40, 2), 20),
        "many_classes": ("many_classes", blobs(84, 6, 5, 12), 60),
        "no_prior": (None, patients(60, 7), 20),
    }
    for name, prior in priors.items():
        prior.save(folder / f"{name}.prior")
    for name, (prior, (X, y), labelled) in cases.items():
        model = ChameleonClassifier(priors.get(prior)).fit(X[:labelled], y[:labelled])
        model.save(folder / f"{name}.model")
        X.assign(label=y).to_csv(folder / f"{name}.csv", index=False)
        gain = model.transfer_gain_
        expected = {
            "prior": prior,
            "labelled": labelled,
            "classes": model.classes_.tolist(),
            "alignment": model.alignment_.to_dict("list"),
            "gain": [gain.estimate, *gain.interval, gain.used, str(gain)],
            "notes": model.notes_,
            "probabilities": model.predict_proba(X).tolist(),
        }
        (folder / f"{name}.json").write_text(json.dumps(expected) + "\n")
    for name in ("rescaled", "recoded"):
        adapt = (
            f"adapt patients.prior {name}.csv --target label --out {name}.scratch --map-out {name}.map.csv"
        )
        subprocess.run([sys.executable, "-m", "tabchameleon.cli", *adapt.split()], cwd=folder, check=True)
        (folder / f"{name}.scratch").unlink()


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    main(Path(sys.argv[1]))
