"""Tables known by name: six that ship inside scikit-learn and statsmodels, and four hospitals' records."""

import importlib
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from tabchameleon.errors import InputError, suggest
from tabchameleon.records import Array
from tabchameleon.tables.reading.read import read_frame
from tabchameleon.tables.sources.downloading import CONTENT, downloaded
from tabchameleon.tables.sources.mirror import cached, mirror_file
from tabchameleon.tables.sources.openml import load_openml
from tabchameleon.tables.table import Table

UCI_HEART = "https://archive.ics.uci.edu/ml/machine-learning-databases/heart-disease"
HOSPITALS = {  # UCI's name for the file, and its number of patients
    "heart_cleveland": ("cleveland", 303),
    "heart_hungarian": ("hungarian", 294),
    "heart_va_long_beach": ("va", 200),
    "heart_switzerland": ("switzerland", 123),
}
HEART_COLUMNS = (
    *("age", "sex", "cp", "trestbps", "chol", "fbs", "restecg"),
    *("thalach", "exang", "oldpeak", "slope", "ca", "thal", "num"),
)
HEART_CATEGORIES = ("sex", "cp", "fbs", "restecg", "exang", "slope", "thal")
GREY_IMAGES = {"mnist": 554, "fashion_mnist": 40996}
TRAINING_IMAGES = 60_000  # both sets list these first


def load_builtin(name: str) -> Table:
    if name not in _LOADERS:
        raise InputError(f"There is no built-in table called {name!r}. {suggest(name, BUILTIN)}")
    return _LOADERS[name]()


def load_grey_images(name: str) -> tuple[Array, Array, Array]:
    """Images (uint8 [n, 28, 28]), their labels (uint8 [n]), and which are training images (bool [n])."""
    if name not in GREY_IMAGES:
        raise InputError(f"There is no set of grey images called {name!r}. {suggest(name, GREY_IMAGES)}")
    if copy := mirror_file(f"images/{name}.npz"):
        with np.load(copy) as arrays:
            return arrays["images"], arrays["labels"], arrays["is_train"]
    table = load_openml(GREY_IMAGES[name])
    images = table.features.to_numpy(np.uint8).reshape(-1, 28, 28)
    return images, table.target.astype(int).to_numpy(np.uint8), np.arange(len(images)) < TRAINING_IMAGES


def _two_classes(features: pd.DataFrame, name: str, is_second: pd.Series, first: str, second: str) -> Table:
    return Table(features, pd.Series(np.where(is_second, second, first), name=name, dtype="category"))


def _codes(column: pd.Series) -> pd.Series:
    return column.astype("category").cat.rename_categories(lambda code: str(int(float(code))))


def _from_sklearn(name: str, **options: bool) -> tuple[pd.DataFrame, pd.Series]:
    load = getattr(importlib.import_module("sklearn.datasets"), f"load_{name}")
    features, target = load(return_X_y=True, as_frame=True, **options)
    return features, target


def _from_statsmodels(name: str, target: str) -> tuple[pd.DataFrame, pd.Series]:
    frame = importlib.import_module(f"statsmodels.datasets.{name}").load_pandas().data
    return frame.drop(columns=target), frame[target]


def _breast_cancer() -> Table:
    features, target = _from_sklearn("breast_cancer")
    return _two_classes(features, "diagnosis", target == 0, "benign", "malignant")


def _digits() -> Table:
    features, target = _from_sklearn("digits")
    return Table(features, _codes(target).rename("digit"))


def _diabetes_progression() -> Table:
    features, target = _from_sklearn("diabetes", scaled=False)
    return _two_classes(features, "progression", target > target.median(), "low", "high")


def _anes96() -> Table:
    features, vote = _from_statsmodels("anes96", "vote")
    # statsmodels adds the logarithm of `popul`; the survey has no such column.
    return _two_classes(features.drop(columns="logpopul"), "vote", vote == 1, "Clinton", "Dole")


def _randhie() -> Table:
    features, visits = _from_statsmodels("randhie", "mdvis")
    return _two_classes(features, "visited_doctor", visits > 0, "no", "yes")


def _modechoice() -> Table:
    features, choice = _from_statsmodels("modechoice", "choice")
    modes = features["mode"].map({1: "air", 2: "train", 3: "bus", 4: "car"}).astype("category")
    features = features.drop(columns="individual").assign(mode=modes)
    return _two_classes(features, "chosen", choice == 1, "no", "yes")


def _hospital(name: str) -> Table:
    copy = mirror_file(f"clinical/{name}.parquet")
    frame = read_frame(copy) if copy else cached(f"clinical/{name}", partial(_download_hospital, name))
    features = frame.drop(columns="num").assign(
        chol=frame["chol"].where(frame["chol"] != 0),  # 0 stands for "not measured"
        **{column: _codes(frame[column]) for column in HEART_CATEGORIES},
    )
    return _two_classes(features, "diagnosis", frame["num"].astype(float) > 0, "healthy", "disease")


def _download_hospital(name: str) -> pd.DataFrame:
    stem, patients = HOSPITALS[name]
    url = f"{UCI_HEART}/processed.{stem}.data"
    unexpected = f"{url} is not the table of {patients} patients that it used to be. Try again later."
    with downloaded(url) as folder:
        try:
            frame = pd.read_csv(folder / CONTENT, header=None, na_values="?", dtype=np.float64)
        except ValueError as error:
            raise InputError(unexpected) from error
    if frame.shape != (patients, len(HEART_COLUMNS)) or not frame.iloc[:, -1].isin(range(5)).all():
        raise InputError(unexpected)
    return frame.set_axis(list(HEART_COLUMNS), axis=1)


_LOADERS: dict[str, Callable[[], Table]] = {
    "breast_cancer": _breast_cancer,
    "digits": _digits,
    "diabetes_progression": _diabetes_progression,
    "anes96": _anes96,
    "randhie": _randhie,
    "modechoice": _modechoice,
    **{name: partial(_hospital, name) for name in HOSPITALS},
}
BUILTIN = tuple(_LOADERS)
