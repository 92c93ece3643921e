"""The true values: what the cells of a column mean, in terms that all the sites of a family share."""

from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from tabchameleon.records import Array
from tabchameleon.settings import Settings
from tabchameleon.tables.columns import spell


class Meaning(Settings):
    """A column holds numbers, unless it has `order` or `codes`. Values are written as `spell` gives them."""

    unit: str | None = None
    """A base unit, in which a cell is `scale * cell + shift`. None if the unit is not known."""
    scale: float = 1.0
    shift: float = 0.0
    direction: Literal[1, -1] = 1
    """-1 if a larger number means less of the concept, as a year of birth does for age."""
    order: list[str] = Field(default_factory=list)
    """The values, from the least of the concept to the most."""
    codes: dict[str, str] | None = None
    """Value -> a word that the sites share. It is empty if no value corresponds to another site's."""
    missing: list[str] = Field(default_factory=list)
    certain: bool = True
    """False for a guess, and for a concept that only joins related quantities. Neither is scored."""

    def words(self, cells: Any) -> pd.Series:
        """Each cell as text, or missing."""
        positions, values = pd.factorize(np.asarray(cells, object))
        spelled = [word if (word := spell(value)) and word not in self.missing else None for value in values]
        return pd.Series(np.array([*spelled, None], object)[positions], dtype=object)

    def numbers(self, cells: Any) -> Array:
        """Each cell as the number that it is written as, or NaN."""
        numbers: Array = pd.to_numeric(self.words(cells), errors="coerce").to_numpy(float)
        return numbers

    def amounts(self, cells: Any) -> Array:
        """Numbers that grow with the concept. They are NaN for codes, which have no order."""
        if self.order or self.codes is not None:
            places = {word: place for place, word in enumerate(self.order)}
            return np.asarray(self.words(cells).map(places), float)
        return self.direction * self.numbers(cells)

    @property
    def shared_words(self) -> dict[str, str]:
        """Value -> what it pairs with at other sites. The two values of a flag pair by their order."""
        if len(self.order) == 2:
            return dict(zip(self.order, ("less", "more"), strict=True))
        return self.codes or {}


TrueValues = dict[str, dict[str, Meaning]]
"""Site -> concept -> the meaning of the site's column for that concept."""
