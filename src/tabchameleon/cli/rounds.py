"""Labelling rounds: what a model keeps of the `adapt` that made it, so that the next needs only new labels.

It keeps the labelled rows, without identifiers. Of unlabelled rows it keeps only the names of their files.
"""

import hashlib
import io
import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from tabchameleon.errors import InputError
from tabchameleon.records import Array
from tabchameleon.stored import files
from tabchameleon.stored.declared import from_plain, to_plain
from tabchameleon.tables.columns import CONSTANT, EMPTY, spell, spell_label
from tabchameleon.tables.names import Spellings, distinct, listed
from tabchameleon.tables.reading.rows import read_rows_like
from tabchameleon.tables.table import Table
from tabchameleon.transfer import Prior
from tabchameleon.transfer.estimators import ChameleonEstimator, model_from
from tabchameleon.transfer.fitted import Fitted
from tabchameleon.transfer.quality.labelled import SELDOM_REPEATED
from tabchameleon.transfer.targets import spell_classes
from tabchameleon.transfer.user_map.rules import NO_COLUMN, OPEN, Rule, UserMap

KEPT_CELLS = 1_000_000
"""More labelled cells than this are not kept: a few more labels would add nothing to them."""


@dataclass(frozen=True)
class Command:
    """A model's file keeps it, with these fields as its keys. A model from Python has the defaults."""

    target: str | None = None
    group: str | None = None
    header: bool = True
    labels: dict[str, str] | None = None  # as the user paired them
    descriptions: dict[str, str] = field(default_factory=dict)
    unlabelled: dict[str, str] = field(default_factory=dict)  # path from the model's folder -> SHA-256
    rows: Array | None = None  # a Parquet file: the labelled rows, then their labels, then their groups
    lacks: list[str] = field(default_factory=list)  # the prior's columns that the map says the site lacks

    @classmethod
    def of(cls, fitted: Fitted) -> Self:
        return from_plain(cls, fitted.command or {})


@dataclass(frozen=True)
class Labelled:
    """The rows that `fit` gets."""

    table: Table
    groups: Array | None  # a fingerprint of each row's group, so that no patient's number is stored

    def kept(self, model: ChameleonEstimator, header: bool) -> Array | None:
        """For `Command.rows`. A column that was left out for what it holds is emptied, or dropped."""
        present = self.table.target.notna().to_numpy()
        frame = self.table.features[present].reset_index(drop=True)
        if not len(frame) or frame.size > KEPT_CELLS:
            return None
        for column in model.scorer_.columns:
            if column.left_out not in ("", CONSTANT, EMPTY):
                frame = (
                    frame.drop(columns=column.name) if header else frame.assign(**{str(column.name): np.nan})
                )
        *_, label, group = distinct([*frame.columns, "label", "group"])
        frame[label] = self.table.target[present].reset_index(drop=True)
        frame[group] = None if self.groups is None else self.groups[present]
        for name in frame.columns[frame.dtypes.map(pd.api.types.is_object_dtype)]:
            if pd.api.types.infer_dtype(frame[name]) not in ("string", "boolean"):  # Parquet mixes no types
                frame[name] = frame[name].map(spell, na_action="ignore")
        return np.frombuffer(frame.to_parquet(), np.uint8)


@dataclass(frozen=True)
class Start:
    """What `adapt` starts from: a prior, or a model with its prior."""

    path: Path
    prior: Prior
    model: ChameleonEstimator | None = None
    command: Command = field(default_factory=Command)

    @classmethod
    def load(cls, path: Path) -> Self:
        model = files.read("prior", path, lambda r: model_from(r) if r.meta.get("kind") == "model" else None)
        if model is None:
            return cls(path, Prior.load(path))
        command = Command.of(model.fitted_)
        if model.prior is None:
            raise InputError(f"{path} was fitted without a prior. Fit it again in Python, with all labels.")
        return cls(path, model.prior, model, command)

    @property
    def target(self) -> str | None:
        """The column that `suggest` adds for the labels."""
        return self.model and label_column(self.model.fitted_)

    def column_map(self) -> UserMap | None:
        """What the user's map said. The rest is inferred anew, with the further labels."""
        if self.model is None:
            return None
        rows = self.model.alignment_.copy()
        told = [bool(own.given) or own.provisional for own in self.model.fitted_.findings.pairings]
        rows.loc[np.logical_not(told), "conversion"] = ""
        rows.loc[rows["decided_by"] != "user", ["match", "inferred"]] = [OPEN, ""]
        lacking = (Rule("", NO_COLUMN, name) for name in self.command.lacks)
        return UserMap((*UserMap.of(rows).rules, *lacking))

    def label_map(self, target: pd.Series) -> dict[str, str]:
        pairs = self.command.labels or {}
        if self.command.labels is None and self.model:
            findings = self.model.fitted_.findings
            pairs = {
                a: b
                for a, b in zip(spell_classes(findings.classes), findings.source_classes, strict=True)
                if b
            }
        present = {spell(label).casefold() for label in target.dropna().unique()}
        return {
            label: other
            for label, other in pairs.items()
            if not present or spell(label).casefold() in present
        }

    def options(self) -> dict[str, Any]:
        """The model's own arguments of `fit`, where the user gave them."""
        if self.model is None:
            return {}
        fitted, options = self.model.fitted_, dict[str, Any]()
        classes = spell_classes(fitted.findings.classes)
        options["same_target"] = fitted.checks.same_target
        if fitted.checks.named:
            options["positive"] = classes[fitted.scorer.positive]
        if fitted.checks.prevalence is not None:
            options["prevalence"] = dict(zip(classes, fitted.checks.prevalence.tolist(), strict=True))
        return options

    def unlabelled(self) -> list[Path]:
        """The files of the model's unlabelled rows that are still as they were."""
        found = []
        for name, digest in self.command.unlabelled.items():
            path = Path(os.path.normpath(self.path.parent / name))
            if _digest(path) == digest:
                found.append(path)
            else:
                warnings.warn(
                    f"The model's unlabelled rows were in {path}, which has moved or changed. They improve "
                    "the model, so give them with --unlabelled.",
                    stacklevel=2,
                )
        return found

    def joined(self, new: Labelled, path: Path, encoding: str | None) -> tuple[Labelled, int]:
        """The model's labelled rows and the `new` ones from `path`, and how many of the former stay."""
        new = replace(new, table=replace(new.table, target=self._as_classes(new.table.target, path)))
        if self.command.rows is None:
            if self.model and self.model.transfer_gain_.rows:
                warnings.warn(
                    f"{self.path} does not keep its labelled rows for another round, so only the labels in "
                    f"{path} count. If that file lacks the earlier rows, add them.",
                    stacklevel=2,
                )
            return new, 0
        kept = pd.read_parquet(io.BytesIO(self.command.rows.tobytes()))
        old, labels, groups = kept.iloc[:, :-2], kept.iloc[:, -2], kept.iloc[:, -1].to_numpy(object)
        rows, target = read_rows_like(path, old, self.command.header, encoding=encoding), new.table.target
        if pd.api.types.is_numeric_dtype(labels) != pd.api.types.is_numeric_dtype(target):
            labels, target = (own.astype(object).map(spell, na_action="ignore") for own in (labels, target))
        features = pd.concat([old, rows], ignore_index=True)
        for name in old.select_dtypes("category"):
            features[name] = features[name].astype(object).map(spell, na_action="ignore").astype("category")
        features.attrs = old.attrs
        target = pd.concat([labels, target], ignore_index=True).rename(target.name)
        stays = ~_given_again(features, target, len(old))
        groups = np.append(groups, [None] * len(rows) if new.groups is None else new.groups)
        table = replace(new.table, features=features[stays], target=target[stays])
        return Labelled(table, groups[stays] if pd.notna(groups).any() else None), int(
            stays[: len(old)].sum()
        )

    def _as_classes(self, typed: pd.Series, path: Path) -> pd.Series:
        """Labels are typed by hand, so `Sick` is the model's `sick`, and any other word may be a slip."""
        if self.model is None or self.model.task == "regression":
            return typed
        classes = spell_classes(self.model.fitted_.findings.classes)
        known = Spellings(classes)
        found = {label: known.find(spell_label(label)) for label in typed.dropna().unique()}
        # A model without labels has the prior's classes, which the site may spell otherwise.
        if (others := [label for label in found if not found[label]]) and self.model.transfer_gain_.rows:
            warnings.warn(
                f"{path} has the label {listed(list(map(spell_label, others)))}, and the model's classes are "
                f"{listed(classes)}. It becomes a new class. If it is a typing error, correct it.",
                stacklevel=2,
            )
        if pd.api.types.is_numeric_dtype(typed):
            return typed
        return typed.astype(object).map(lambda label: found[label] or label, na_action="ignore")


def rows_held(fitted: Fitted) -> int:
    """How many labelled rows the model's file has the values of."""
    kept, labelled = Command.of(fitted).rows, fitted.checks.labelled
    return fitted.scorer.rows_held if kept is None or labelled is None else len(labelled)


def label_column(fitted: Fitted) -> str:
    """Where a round's labels go: in the model's target or, if it had none, in a new column."""
    command, names = Command.of(fitted), [str(column.name) for column in fitted.scorer.columns]
    last = len(names) + 1 + bool(command.group)
    return command.target or (str(distinct([*names, "label"])[-1]) if command.header else str(last))


def fingerprints(groups: pd.Series) -> Array:
    def fingerprint(value: object) -> str | None:
        return (
            hashlib.sha256(spell(value).encode(errors="replace")).hexdigest()[:16] if spell(value) else None
        )

    return np.asarray(groups.astype(object).map(fingerprint, na_action="ignore").to_numpy(object))


def remember(
    model: ChameleonEstimator, command: Command, unlabelled: Sequence[Path], out: Path, added: int
) -> ChameleonEstimator:
    """The model with its command. `added` of its labelled rows came in this round or an earlier one."""
    named = {os.path.relpath(path, out.parent): digest for path in unlabelled if (digest := _digest(path))}
    fitted = replace(model.fitted_, command=to_plain(replace(command, unlabelled=named)))
    return model.from_stored(fitted.scorer, replace(fitted, checks=replace(fitted.checks, added=added)))


def _given_again(features: pd.DataFrame, target: pd.Series, old: int) -> Array:
    """bool [rows]: which of the first `old` rows are among the later labelled ones, which replace them."""
    spelled = features.astype(object).map(spell, na_action="ignore")
    keys = pd.util.hash_pandas_object(spelled, index=False).to_numpy()
    earlier, later = pd.Series(keys[:old]), pd.Series(keys[old:][target.notna().to_numpy()[old:]])
    again = earlier.groupby(earlier).cumcount() < earlier.map(later.value_counts()).fillna(0)
    # Where rows often repeat, an equal row is another case, unless the file has every earlier row.
    is_sure = again.all() or earlier.nunique() >= SELDOM_REPEATED * old
    return np.append(again.to_numpy() & is_sure, np.zeros(len(keys) - old, bool))


def _digest(path: Path) -> str | None:
    if not path.is_file():  # a pipe cannot be read again
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
