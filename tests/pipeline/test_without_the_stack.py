import subprocess
import sys

from tests.support.studies import blobs

SCRIPT = """
import sys

sys.modules.update(dict.fromkeys(["prefect", "dvc", "mlflow", "dask", "distributed"]))  # now not importable
import pandas as pd

import tabchameleon
from tabchameleon.cli import main

rows = pd.read_csv("blobs.csv")
print(tabchameleon.ChameleonClassifier().fit(rows.iloc[:20, :-1], rows.label[:20]).classes_)
sys.argv[1:] = "evaluate blobs.csv --target label --method logistic --episodes 2 --json".split()
main()
"""


def test_the_estimator_and_evaluate_need_no_prefect_dvc_or_mlflow(folder):
    blobs(rows=300).to_csv(folder / "blobs.csv", index=False)
    told = subprocess.check_output([sys.executable, "-c", SCRIPT], text=True)
    assert "class 2" in told
    assert '"accuracy"' in told
