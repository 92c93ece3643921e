import csv
import gzip
import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tabchameleon.tables.numbers import MISSING, MISSING_AMONG_NUMBERS, parse_number, parse_numbers
from tabchameleon.tables.reading import delimited, parquet
from tabchameleon.tables.reading.read import read_frame
from tabchameleon.tables.reading.rows import read_rows
from tabchameleon.tables.spreadsheet import guard, unguard

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)
WORDS = ["red", "Grün", "a,b", "x;y", 'say "no"', "two\nlines", "=1+x", "None", "é è", "tab\there", "a|b"]


def random_frame(rng):
    rows = rng.integers(3, 25)
    makers = [
        lambda: rng.normal(size=rows) * 10.0 ** rng.integers(-30, 30, rows),
        lambda: rng.integers(-999, 9999, rows).astype(float),
        lambda: np.append(rng.uniform(1, 999, rows - 1).round(3), 0.5),
        lambda: rng.choice(WORDS, rows).astype(object),
    ]
    frame = pd.DataFrame({f"c {n}": makers[rng.integers(4)]() for n in range(rng.integers(1, 6))})
    holes = rng.random(frame.shape) < 0.15
    holes[-1] = False
    return frame.mask(holes).assign(label=rng.choice(["yes", "no"], rows))


def save_somehow(frame, path, rng):
    def pick(*options):
        return options[rng.integers(len(options))]

    point, missing = pick(".", ","), pick("", "?", "NA", "n/a")
    text = io.StringIO()
    writer = csv.writer(text, delimiter=pick(*",;\t"), quoting=pick(csv.QUOTE_ALL, csv.QUOTE_MINIMAL))
    writer.writerows([*pick([], [["A title"], []]), frame.columns])
    for row in frame.to_numpy(object):
        spelled = [repr(cell).replace(".", point) if isinstance(cell, float) else cell for cell in row]
        writer.writerow([missing if pd.isna(cell) else s for cell, s in zip(row, spelled, strict=True)])
        writer.writerows(pick([], [], [], [[]]))
    content = text.getvalue().replace("\r\n", pick("\n", "\r\n"))
    path.write_bytes(
        pick(bytes, gzip.compress)(content.encode(pick("utf-8", "utf-8-sig", "utf-16", "cp1252")))
    )


def cells(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


@pytest.mark.filterwarnings("ignore:.*read as Windows-1252")
@pytest.mark.parametrize("seed", range(100))
def test_a_random_table_comes_back_exactly_however_it_is_saved(tmp_path, seed):
    rng = np.random.default_rng(seed)
    frame = random_frame(rng)
    save_somehow(frame, tmp_path / "t", rng)
    assert cells(read_frame(tmp_path / "t")) == cells(frame)


@pytest.mark.parametrize("seed", range(12))
def test_rows_do_not_depend_on_the_chunks_or_on_the_order_of_columns(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 40)
    monkeypatch.setattr(delimited, "SAMPLE_ROWS", 4)
    monkeypatch.setattr(parquet, "CHUNK_CELLS", 5)
    rng = np.random.default_rng(seed)
    frame = pd.concat([random_frame(rng)] * 8, ignore_index=True)
    columns = {name: [] if column.dtype.kind == "f" else WORDS for name, column in frame.items()}
    shuffled = frame.assign(extra=1).sample(frac=1, axis=1, random_state=seed).rename(columns=str.upper)
    (shuffled.to_csv if seed % 2 else shuffled.to_parquet)(tmp_path / "t", index=False)
    chunks = list(read_rows(tmp_path / "t", columns))
    assert len(chunks) > 1
    assert cells(pd.concat(chunks)) == cells(frame)


@seeded
@given(
    st.lists(st.text("0123456789.,+-e% infx_", max_size=7).map(str.strip), max_size=3), st.sampled_from(".,")
)
def test_the_fast_parser_agrees_with_the_plain_one(texts, mark):
    texts = [text for text in texts if text not in MISSING | MISSING_AMONG_NUMBERS]
    expected = [parse_number(text, mark) for text in texts]
    numbers, is_text = parse_numbers(pa.array(texts, pa.string()), mark)
    np.testing.assert_array_equal(numbers, np.array(expected, float))
    assert list(is_text) == [number is None for number in expected]


@seeded
@given(st.text("'=+-@ \t1a.", max_size=5))
def test_guarded_text_is_no_formula_and_comes_back(text):
    assert unguard(guard(text)) == text
    assert len(text.strip()) < 2 or not guard(text).lstrip().startswith(("=", "@"))
