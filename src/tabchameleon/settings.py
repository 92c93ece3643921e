"""The base of every group of settings."""

from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationInfo, field_validator

from tabchameleon.limits import LIMITS


class Settings(BaseModel):
    """Frozen and validated; an unknown key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @field_validator("*")
    @classmethod
    def _within_limit(cls, value: Any, info: ValidationInfo) -> Any:
        if limit := LIMITS.get(info.field_name or ""):
            for count in value if isinstance(value, tuple) else (value,):
                if isinstance(count, int) and count > limit:
                    raise ValueError(f"the limit is {limit:,}, but it is {count:,}.")
        return value
