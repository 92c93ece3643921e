"""`chameleon suggest`."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tabchameleon.cli.common import (
    Encoding,
    NoHeader,
    TableOut,
    blaming,
    check_table_output,
    is_standard_output,
    plain_warnings,
    tell,
)
from tabchameleon.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from tabchameleon.records import Array


@plain_warnings()
def suggest(
    model: Annotated[Path, typer.Argument(help="A file from `chameleon adapt`, with labels or without.")],
    rows: Annotated[Path, typer.Argument(help="Rows of the new site that could be labelled.")],
    out: TableOut,
    n: Annotated[int, typer.Option("-n", help="How many rows.")] = 20,
    no_header: NoHeader = False,
    encoding: Encoding = None,
) -> None:
    """Write the rows that are most worth labelling, with an empty column for their labels.

    Fill that column in, and give the file to `chameleon adapt MODEL FILE`.
    """
    check_table_output(out, [model, rows])
    import numpy as np
    import pandas as pd

    from tabchameleon.cli.output import writing
    from tabchameleon.cli.rounds import label_column
    from tabchameleon.stored.table import RawTable
    from tabchameleon.tables.names import UNNAMED, Spellings
    from tabchameleon.tables.reading.read import read_chunks
    from tabchameleon.tables.reading.request import Request
    from tabchameleon.tables.reading.rows import read_rows
    from tabchameleon.transfer.estimators import load_model
    from tabchameleon.transfer.quality.labelled import are_labelled
    from tabchameleon.transfer.quality.suggestion import MAX_CANDIDATES, check_count

    check_count(n)
    loaded, header = load_model(model), not no_header
    columns = loaded.schema_.columns
    expected, worded = [str(c.name) for c in columns], [str(c.name) for c in columns if c.worded]
    names = list(next(read_chunks(Request(rows, header, encoding, expected, worded=worded, streamed=True))))

    def have_labels(chunk: pd.DataFrame) -> "Array":
        blocks = loaded.scorer_.encoded(RawTable.of(chunk.iloc[:, : len(columns)]), warn=False)
        return np.concatenate([are_labelled(loaded.fitted_, values) for values in blocks])

    chunks = read_rows(rows, columns, header, keep=names, encoding=encoding)
    candidates = _sample(chunks, MAX_CANDIDATES, have_labels)
    if candidates.empty:
        raise InputError(f"{rows} has no rows to choose from.")
    with blaming(model):
        chosen = candidates.iloc[loaded.suggest(candidates.iloc[:, : len(columns)], n)]
    cells = [column for _, column in chosen.iloc[:, len(columns) :].items()]
    # Separators at the end of each row make columns that have neither a name nor a value.
    while names[-1].startswith(UNNAMED) and names[-1] not in expected and not any(cells[-1].dropna()):
        del names[-1], cells[-1]
    target = label_column(loaded.fitted_)
    if Spellings(names).find(target) is None if header else len(names) == len(columns):
        place = len(names) if header or not target.isdigit() else int(target) - 1
        names.insert(place, target)
        cells.insert(place, pd.Series(None, chosen.index, object))
    with writing(out, names, header, marked=not chosen.to_csv().isascii()) as writer:
        writer.write(writer.prepare(cells))
    if not is_standard_output(out):
        tell(f"Wrote {out}. Rows to label: {len(chosen):,}.")
        tell(f"Fill in the column {target!r}. Then run: chameleon adapt {model} {out} --out NEW_MODEL")


def _sample(
    chunks: Iterable["pd.DataFrame"], size: int, last: Callable[["pd.DataFrame"], "Array"]
) -> "pd.DataFrame":
    """At most `size` random rows, in the file's order. Those that `last` marks only fill it up.

    Memory does not grow with the file.
    """
    import numpy as np
    import pandas as pd

    rng, kept, keys = np.random.default_rng(0), list[pd.DataFrame](), np.zeros(0)
    for chunk in chunks:
        keys = np.append(keys, rng.random(len(chunk)) + last(chunk))
        lowest = np.sort(np.argsort(keys)[:size])
        kept, keys = [pd.concat([*kept, chunk], ignore_index=True).iloc[lowest]], keys[lowest]
    return kept[0]
