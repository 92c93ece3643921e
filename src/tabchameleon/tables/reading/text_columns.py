"""Columns of text as numbers, categories or labels."""

import math
import re
import warnings
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabchameleon.errors import InputError
from tabchameleon.records import Array
from tabchameleon.tables.columns import CODE, FEW_NUMBERS, FEW_VALUES, STRAY_SHARE, are_codes, is_numeric
from tabchameleon.tables.names import folded, quoted, tidy
from tabchameleon.tables.numbers import (
    AMBIGUOUS,
    MISSING,
    AmbiguousNumberError,
    DecimalMark,
    matches,
    may_hold,
    parse_number,
    parse_numbers,
)
from tabchameleon.tables.reading.archive import UNCALCULATED
from tabchameleon.tables.spreadsheet import unguard
from tabchameleon.tables.units import spelled_unit

WITH_UNIT = r"[+-]?[\d.,]+ ?[\pL°/]+"
BOOLEANS = {"true": "True", "false": "False"}


@dataclass(frozen=True)
class TextColumn:
    path: Path
    name: str
    cells: pa.Array
    lines: Array
    mark: DecimalMark

    def __len__(self) -> int:
        return len(self.cells)

    def inferred(self) -> pd.Series:
        """Numbers if the cells are numbers, but for a few strays; otherwise categories."""
        numbers, is_text = self.parsed()
        is_number = ~np.isnan(numbers)
        if is_number.any() or all(tidy(cell) in MISSING for cell in self.cells.unique().to_pylist()):
            if not is_text.any():
                return self.words() if self._holds_codes(numbers) else pd.Series(numbers)
            kinds, words = len(pd.unique(numbers[is_number])), len(self.cells.filter(is_text).unique())
            if is_numeric(kinds, words) and not self._holds_codes(numbers):
                self.warn_of_strays(is_text)
                return pd.Series(numbers)
            if is_number.sum() > is_text.sum():
                self._warn(f"{self.place(is_text)} is not a number, so the column was read as categories.")
        else:
            self._warn_of_units()
        return self._reporting_twins(self.words())

    def parsed(self) -> tuple[Array, Array]:
        """The numbers, and a mask of the cells that hold other text."""
        try:
            return parse_numbers(self.cells, self.mark)
        except AmbiguousNumberError as error:
            digits = str(error).lstrip("+-")
            where = self.place(pc.match_substring(self.cells, digits).to_numpy(zero_copy_only=False))
            raise InputError(
                f"{self.path}, {where} is ambiguous: its comma could be a decimal comma or mark thousands. "
                "Save the file with decimal points and no thousands separators."
            ) from None

    def words(self, known: Collection[str] = ()) -> pd.Series:
        """Categories. Each cell's value depends on that cell alone.

        The apostrophe that our own files put before +ve is taken off, unless the word is `known` with it.
        """

        def spelled(word: str) -> str:
            word = word if word in known else unguard(word)
            if "," in word and self.mark == "," and (number := parse_number(word, self.mark)) is not None:
                return repr(number)
            return BOOLEANS.get(word.lower(), word.replace("\u00a0", " "))

        return self._mapped(lambda word: None if word in MISSING else spelled(word))

    def labels(self) -> pd.Series:
        """Classes: whole numbers if all are, and otherwise the user's own spelling."""
        labels = self._mapped(lambda word: None if word in MISSING else unguard(word))
        words = [word for word in labels.unique() if word is not None]
        numbers = {
            word: parse_number(word, self.mark or ".")
            for word in words
            if not re.search(r"^0\d|[^\d.,eE+-]", word)
        }
        whole = [
            n
            for n in numbers.values()
            if n is not None and math.isfinite(n) and n % 1 == 0 and abs(n) < 2**53
        ]
        if len(whole) == len(words):
            return labels.map(numbers).astype("Int64" if labels.isna().any() else "int64")
        return self._reporting_twins(labels)

    def target(self, numeric: bool | None) -> pd.Series:
        """Quantities or classes. If `numeric` is None, numbers that seldom repeat are quantities."""
        if numeric is None:
            words = self.cells.unique()
            numbers, is_text = parse_numbers(words, self.mark or ".")
            kinds = len(pd.unique(numbers[~np.isnan(numbers)]))
            varied = kinds > FEW_VALUES or (kinds > FEW_NUMBERS and 2 * kinds > len(self.cells))
            plain = matches(words.filter(~np.isnan(numbers)), r"-?\d+")  # `labels` keeps these exact
            numeric = (
                varied
                and is_numeric(kinds, int(is_text.sum()))
                and not pc.all(plain).as_py()
                and not pc.any(matches(words, CODE)).as_py()
            )
        if not numeric:
            return self.labels()
        numbers, is_text = self.parsed()
        if is_text.any():
            self.warn_of_strays(is_text)
        return pd.Series(numbers)

    def verbatim(self) -> pd.Series:
        return self._mapped(lambda word: word)

    def check_calculated(self) -> None:
        if (
            may_hold(self.cells, UNCALCULATED)
            and pc.any(is_formula := pc.equal(self.cells, UNCALCULATED)).as_py()
        ):
            line = self.lines[is_formula.to_numpy(zero_copy_only=False).argmax()]
            raise InputError(
                f"{self.path}, line {line}, column {quoted(self.name)} has a formula without a stored "
                "result. Open the workbook in a spreadsheet and save it, so that it is calculated."
            )

    def place(self, mask: Array) -> str:
        """Names the first of the masked cells."""
        row = int(mask.argmax())
        return f"line {self.lines[row]}, column {quoted(self.name)}: {quoted(self.cells[row].as_py())}"

    def warn_of_strays(self, is_text: Array) -> None:
        others = int(is_text.sum()) - 1
        more = f", as do {others:,} more of these {len(self):,} cells" if others else ""
        self._warn(f"{self.place(is_text)} is not a number. It counts as missing{more}.")

    def warn_of_thousands_points(self) -> None:
        """For 987 beside 1.234, in a file that does not show which mark is decimal."""
        if not self.mark and may_hold(self.cells, "."):
            doubtful = pc.and_(matches(self.cells, AMBIGUOUS), pc.match_substring(self.cells, "."))
            if pc.any(doubtful).as_py() and pc.any(matches(self.cells, r"\d{3}")).as_py():
                where = self.place(doubtful.to_numpy(zero_copy_only=False))
                self._warn(f"{where} was read with a decimal point. If points mark thousands, remove them.")

    def _warn_of_units(self) -> None:
        words = self.cells.unique()
        if len(words) > FEW_NUMBERS and pc.mean(matches(words, WITH_UNIT)).as_py() > 1 - STRAY_SHARE:
            has_unit = matches(self.cells, WITH_UNIT).to_numpy(zero_copy_only=False)
            # A model reads a unit that it knows.
            if not spelled_unit(self.cells[int(has_unit.argmax())].as_py().lstrip("+-0123456789., ")):
                self._warn(
                    f"{self.place(has_unit)} is text. If the column holds numbers, remove the units from "
                    "its cells."
                )

    def _mapped(self, value_of: Callable[[str], str | None]) -> pd.Series:
        encoded = self.cells.dictionary_encode()
        values = np.array([value_of(tidy(word)) for word in encoded.dictionary.to_pylist()], object)
        return pd.Series(values[encoded.indices.to_numpy()], dtype=object)

    def _holds_codes(self, numbers: Array) -> bool:
        """Whether the cells are codes that numbers would not keep as they were typed."""
        padded = pc.starts_with(self.cells, "0")
        padded = pc.any(matches(self.cells.filter(padded).unique(), r"0\d+")).as_py()
        if not padded and not (np.abs(numbers) >= 2**53).any():
            return False
        is_number = ~np.isnan(numbers)
        encoded = self.cells.filter(is_number).dictionary_encode()
        values = np.empty(len(encoded.dictionary))
        values[encoded.indices.to_numpy()] = numbers[is_number]
        return (padded and len(values) <= FEW_VALUES) or are_codes(encoded.dictionary.to_pylist(), values)

    def _reporting_twins(self, column: pd.Series) -> pd.Series:
        spellings: dict[str, list[str]] = {}
        for word in filter(None, column.unique()):
            spellings.setdefault(folded(word).removesuffix("."), []).append(word)
        if twins := [" and ".join(map(quoted, words[:4])) for words in spellings.values() if len(words) > 1]:
            self._warn(
                f"column {quoted(self.name)} has values that differ only in letter case, spacing or a full "
                f"stop: {'; '.join(twins[:5])}. They are kept apart. If they mean the same, spell them "
                "alike."
            )
        return column

    def _warn(self, message: str) -> None:
        warnings.warn(f"{self.path}, {message}", stacklevel=2)
