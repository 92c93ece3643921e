"""MLflow as a mirror of the result files, which nothing reads back. `live` follows a stage as it runs."""

from tabchameleon.study.tracking.tracker import TrackingError, mirror

__all__ = ["TrackingError", "mirror"]
