"""Saving, logging and loading a model's folder."""

import shutil
import sys
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import mlflow
from mlflow.models import Model, ModelSignature
from mlflow.models.model import ModelInfo

from tabchameleon.errors import InputError
from tabchameleon.mlflow import environment, serving
from tabchameleon.stored import files
from tabchameleon.stored.exporting import exported, what_it_reveals
from tabchameleon.version import __version__

if TYPE_CHECKING:  # a server loads this package too, and needs no scikit-learn
    from tabchameleon.transfer.estimators import ChameleonClassifier, ChameleonEstimator, ChameleonRegressor

FLAVOUR = "tabchameleon"
DATA = "model.safetensors"


def save_model(
    model: "ChameleonEstimator",
    path: files.FilePath,
    *,
    signature: ModelSignature | None = None,
    pip_requirements: Sequence[str] | None = None,
    metadata: Mapping[str, Any] | None = None,
    mlflow_model: Model | None = None,
) -> None:
    """Writes a fitted model into a new or empty folder.

    `signature` replaces ours, whose inputs may have any type. `pip_requirements` replace the light ones.
    `metadata` joins ours in the file MLmodel, which has the model's `quality` and what it `reveals`.
    `mlflow_model` is for MLflow's own use.

    >>> from sklearn.datasets import load_wine
    >>> from tabchameleon import ChameleonClassifier
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> save_model(ChameleonClassifier().fit(X[::4], y[::4]), "wine")
    >>> mlflow.pyfunc.load_model("wine").predict(X).columns.tolist()
    ['prediction', 'p_0', 'p_1', 'p_2']
    """
    from tabchameleon.transfer.estimators import ChameleonEstimator

    if not isinstance(model, ChameleonEstimator):
        raise InputError(
            f"The model must be a ChameleonClassifier or a ChameleonRegressor, not a {type(model).__name__}."
        )
    folder, scorer = Path(path).resolve(), model.scorer_
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{path} exists already. Name a new or empty folder.")
    described = mlflow_model or Model()
    described.signature = signature or serving.signature(scorer)
    ours = {"quality": _quality(model), "reveals": what_it_reveals(scorer)}
    described.metadata = {**ours, **(described.metadata or {}), **(metadata or {})}
    described.add_flavor(FLAVOUR, data=DATA, version=__version__, format=files.FORMAT)
    mlflow.pyfunc.add_to_model(
        described, serving.__name__, data=DATA, conda_env=environment.CONDA, python_env=environment.PYTHON
    )
    scratch = folder.with_name(f".{uuid.uuid4().hex}.part")  # so that a failure leaves no half of a model
    try:
        files.write(scratch / DATA, exported(scorer))
        environment.write(scratch, pip_requirements)
        described.save(str(scratch / "MLmodel"))
        folder.mkdir(exist_ok=True)
        for part in sorted(scratch.iterdir(), key=lambda part: part.name == "MLmodel"):  # that one last
            part.rename(folder / part.name)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def log_model(model: "ChameleonEstimator", name: str = "model", **options: Any) -> ModelInfo:
    """Logs the model to MLflow's tracking store, under the active run if there is one.

    `options` are those of `save_model` and of `mlflow.models.Model.log`, such as `registered_model_name`.
    """
    info: ModelInfo = Model.log(
        artifact_path=None, flavor=sys.modules[__name__], name=name, model=model, **options
    )
    return info


def load_model(
    model_uri: files.FilePath, dst_path: str | None = None
) -> "ChameleonClassifier | ChameleonRegressor":
    """The estimator, from a folder or a URI such as "models:/risk/1". It can predict, and nothing else."""
    from tabchameleon.transfer import estimators

    folder = Path(mlflow.artifacts.download_artifacts(str(model_uri), dst_path=dst_path))
    flavours = Model.load(folder).flavors
    if FLAVOUR not in flavours:
        raise InputError(f"{model_uri} is no model of tabchameleon. Its flavours are {', '.join(flavours)}.")
    return estimators.load_model(folder / flavours[FLAVOUR]["data"])


def _quality(model: "ChameleonEstimator") -> dict[str, Any] | None:
    """The figures without their sentences, which name the sources. A model that was exported has none."""
    if (stated := getattr(model, "performance_", None)) is None:
        return None
    figures = {
        name: {"estimate": found.estimate, "interval": list(found.interval)}
        for name, found in stated.metrics.items()
    }
    return {"basis": stated.basis, "rows": stated.rows, **figures} | (
        {"warning": stated.warning} if stated.warning else {}
    )
