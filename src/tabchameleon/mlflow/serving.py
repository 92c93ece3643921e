"""What MLflow's pyfunc and its server call."""

from typing import Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, Schema
from mlflow.types.schema import AnyType

from tabchameleon.errors import InputError, listed, quoted
from tabchameleon.stored.answers import answers, headings
from tabchameleon.stored.loading import load_scorer
from tabchameleon.stored.operators.cells import Column
from tabchameleon.stored.operators.codes import find_codes
from tabchameleon.stored.operators.output import Classes
from tabchameleon.stored.scorer import Scorer
from tabchameleon.stored.table import RawTable

LABEL_TYPES = {"b": "boolean", "i": "long", "u": "long", "f": "double", "M": "datetime"}


def signature(scorer: Scorer) -> ModelSignature:
    """The inputs are named, and may have any type.

    With `double`, MLflow would refuse a frame of whole numbers, a flag spelled "yes" and a map's missing code
    "n/a". So the cells are checked by `ServedModel`.
    """
    needed = [column for column in scorer.columns if not column.left_out] or scorer.columns
    inputs = [ColSpec(AnyType(), str(column.name), required=not column.left_out) for column in needed]
    output, (first, *others) = scorer.output, headings(scorer.output)
    kind = LABEL_TYPES.get(output.values.dtype.kind, "string") if isinstance(output, Classes) else "double"
    outputs = [ColSpec(kind, first), *(ColSpec("double", name) for name in others)]
    return ModelSignature(Schema(list(inputs)), Schema(list(outputs)))


class ServedModel:
    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer

    def predict(self, model_input: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """The columns of `chameleon predict`, with the rows' index."""
        scorer = self.scorer
        try:
            cells = {column.name: self._checked(column, model_input) for column in scorer.columns}
            scores = scorer.scores(RawTable.of(pd.DataFrame(cells, pd.RangeIndex(len(model_input)))))
        except InputError as error:  # of any other error, the server tells only that it was unexpected
            raise MlflowException.invalid_parameter_value(str(error)) from error
        columns = (own.to_numpy(zero_copy_only=False) for own in answers(scorer.output, scores))
        return pd.DataFrame(dict(zip(headings(scorer.output), columns, strict=True)), model_input.index)

    def _checked(self, column: Column, rows: pd.DataFrame) -> pd.Series:
        """A reply has no room for warnings, so text in a column of numbers is refused."""
        if column.left_out:
            return pd.Series(np.nan, range(len(rows)))
        if str(column.name) not in rows:  # under a signature of the user's own
            raise InputError(f"The rows lack the column {quoted(column.name)}, which the model needs.")
        cells = rows[str(column.name)].reset_index(drop=True)
        if pd.api.types.is_numeric_dtype(cells):
            return cells
        cells = cells.astype(object)
        if not all(map(pd.api.types.is_scalar, cells)):
            raise InputError(f"Column {quoted(column.name)} holds a list or a record. Send one value a cell.")
        if column.levels:
            return cells
        # In JSON and in MLflow's CSV, 1.234 has a decimal point, whatever the labelled rows' file had.
        numbers = pd.to_numeric(cells, errors="coerce")
        text = cells[numbers.isna()].to_numpy()
        if words := column.encode(text[find_codes(text, self._codes(column), column) < 0])[1]:
            raise InputError(
                f"Column {quoted(column.name)} takes numbers, and it has {listed(words, 3)}. "
                "Send null for a missing value."
            )
        return cells.where(numbers.isna(), numbers)

    def _codes(self, column: Column) -> list[str]:
        """Those that the map gives a meaning in this column."""
        codes: list[str] = []
        for step in self.scorer.recipe.steps if self.scorer.recipe else ():
            if step.column == column.name:
                codes += [*step.missing, *(code for code, _ in step.pairs)]
            for operand in step.formula.operands.values() if step.formula else ():
                codes += [operand.word] if operand.word and step.inputs[operand.column] == column.name else []
        return codes


def _load_pyfunc(path: str) -> ServedModel:
    """MLflow calls it by this name, which exported models keep along with this module's."""
    return ServedModel(load_scorer(path)[0])
