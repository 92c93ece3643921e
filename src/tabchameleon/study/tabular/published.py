"""The accuracies that the Chameleon paper prints.

published.csv holds Tables 2 and 3 of Brinkmeyer, Drumond, Scholz, Grabocka and Schmidt-Thieme,
"Chameleon: Learning Model Initializations Across Tasks With Different Schemas".
"""

from importlib.resources import files

import pandas as pd

TABLE_1 = {
    "hearts_to_diabetes": {"pad": 0.6526, "chameleon": 0.6647, "untrained": 0.6585, "frozen": 0.6628},
    "fashion_to_mnist": {"pad": 0.2464, "chameleon": 0.6549, "untrained": 0.3243, "frozen": 0.6365},
}
COLUMNS = ["dataset", "mode", "method", "accuracy"]


def published_accuracies() -> pd.DataFrame:
    with files(__package__).joinpath("published.csv").open("rb") as stream:
        within = pd.read_csv(stream, usecols=COLUMNS)
    across = [(name, "cross", *cell) for name, row in TABLE_1.items() for cell in row.items()]
    return pd.concat([within, pd.DataFrame(across, columns=COLUMNS)], ignore_index=True)
