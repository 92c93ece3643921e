"""An MLflow flavour: a model for the registry and for `mlflow models serve`, with no pickle.

The folder holds only what predicting needs. Its pyfunc returns the columns of `chameleon predict`.
"""

from tabchameleon.installs import needing_mlflow

with needing_mlflow("tabchameleon.mlflow"):
    from tabchameleon.mlflow.flavour import load_model, log_model, save_model

__all__ = ["load_model", "log_model", "save_model"]
