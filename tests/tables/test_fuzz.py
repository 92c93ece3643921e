"""Damaged files give a result or an InputError, and nothing else.

FUZZ_ROUNDS=5000 pytest tests/tables/test_fuzz.py searches for longer; FUZZ_SEED chooses other damage.
"""

import contextlib
import gzip
import io
import os
import random
import tempfile
import warnings
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pyreadstat
import pytest

from tabchameleon.analysis.scores import read_scores
from tabchameleon.analysis.statistics import compare_methods
from tabchameleon.analysis.verdict import verdict
from tabchameleon.errors import InputError
from tabchameleon.study.params import load_profile
from tabchameleon.tables.reading.read import read_frame, read_table
from tabchameleon.tables.reading.rows import read_rows, read_rows_like
from tabchameleon.tables.schema import RawTable, Schema

ROUNDS, SEED = int(os.environ.get("FUZZ_ROUNDS", 15)), os.environ.get("FUZZ_SEED", "0")
FRAME = pd.DataFrame(
    {
        "ward": ["east", "wést"] * 4,
        "dose": [1.5, 1234, None, 7] * 2,
        "flag": [0, 1] * 4,
        "y": list("aabbabab"),
    }
)
PIECES = [
    *(bytes([byte]) for byte in b"\"',;\t| \n\r\\%{}[]()<>&*:.-+0\x00\xff"),
    *(
        b"NA",
        b"Total",
        b"1e999",
        b"1,234",
        b"1.234",
        b"007",
        b"9" * 30,
        b"yes",
        b"\n\n",
        b",,,\n",
        b"sep=",
        b"1e-320",
    ),
    *(
        b"@data",
        b"@attribute",
        b"Mean",
        b"mode",
        b"method",
        b"seed",
        b"dataset",
        b"!!int ",
        "±٣²\ufeff".encode(),
    ),
]


def damaged(content, rng):
    content = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 5])):
        start, other = rng.randrange(len(content) + 1), rng.randrange(len(content) + 1)
        piece = rng.choice([*rng.choices(PIECES, k=3), b"", rng.randbytes(1), content[other : other + 30]])
        content[start : start + rng.choice([0, len(piece), len(piece), 3, 40])] = piece
    return bytes(content)


def damaged_inside(content, rng):
    """A zip file's checksums would stop all damage at the door."""
    out = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as whole, zipfile.ZipFile(out, "w") as archive:
        chosen = rng.choice([*whole.namelist(), *["xl/worksheets/sheet1.xml"] * 20])
        for name in whole.namelist():
            archive.writestr(name, damaged(whole.read(name), rng) if name == chosen else whole.read(name))
    return out.getvalue()


def xlsx():
    book, out = openpyxl.Workbook(), io.BytesIO()
    for row in [list(FRAME), *FRAME.astype(object).fillna("").to_numpy().tolist(), ["Total", "=SUM(B2:B9)"]]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.save(out)
    return out.getvalue()


def written_by(write):
    with tempfile.TemporaryDirectory() as scratch:
        write(FRAME, Path(scratch, "t"))
        return Path(scratch, "t").read_bytes()


def as_table(path):
    with contextlib.suppress(InputError):
        read_frame(path, header=False)
    with contextlib.suppress(InputError):
        read_frame(path, verbatim=True)
    features = read_table(path, "y").features
    schema = Schema.infer(RawTable.of(features))
    for rows in (read_rows_like(path, features), *read_rows(path, schema.columns, keep=["y"])):
        list(schema.encode_in_blocks(RawTable.of(rows)))


def as_scores(path):
    verdict(compare_methods(read_scores(path)))


CASES = {
    "csv": (lambda: FRAME.to_csv(index=False).encode(), damaged, as_table),
    "report": (
        lambda: (
            b"A title\n\nPlace;Dose;;\n"
            + FRAME.to_csv(index=False, sep=";", decimal=",").encode()
            + b"Total;2485;4;\n"
        ),
        damaged,
        as_table,
    ),
    "r": (lambda: FRAME.to_csv(sep=" ", index_label=False, quoting=2).encode(), damaged, as_table),
    "tiny": (lambda: b"x,y\n1,a\n", damaged, as_table),
    "gzip": (lambda: gzip.compress(FRAME.to_csv().encode("utf-16"), mtime=0), damaged, as_table),
    "arff": (
        lambda: (
            b"@relation r\n@attribute x real\n@attribute y {a,'b c'}\n@data\n1,a\n{0 2,1 'b c'}\n?\ta,{2}\n"
        ),
        damaged,
        as_table,
    ),
    "parquet": (lambda: FRAME.astype({"y": "category"}).to_parquet(compression=None), damaged, as_table),
    "xlsx": (xlsx, damaged, as_table),
    "sheet": (xlsx, damaged_inside, as_table),
    "sav": (lambda: written_by(pyreadstat.write_sav), damaged, as_table),
    "dta": (lambda: written_by(pyreadstat.write_dta), damaged, as_table),
    "wide": (
        lambda: b"name,n,a,b\niris,150,0.5 +/- 0.1,0.7\nwine,178,0.6,0.8\nMean,,0.55,0.75\n",
        damaged,
        as_scores,
    ),
    "in rows": (lambda: b"model,iris,wine\na,0.5,0.7\nb,0.6,0.8\n", damaged, as_scores),
    "long": (
        lambda: b"dataset,method,seed,split,score\nx,a,0,t,0.5\nx,b,0,t,0.6\nx,a,1,t,0.7\nx,b,1,t,0.8\n",
        damaged,
        as_scores,
    ),
    "params": (
        lambda: (
            b"profile: p\nprofiles:\n  p: &p\n    datasets: [digits, {name: a, source: {openml: 3}}]\n"
            b"    methods: [logistic]\n    meta: {steps: 10, rate: 0.5}\n  q: {<<: *p, seeds: [0, 1]}\n"
        ),
        damaged,
        load_profile,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_only_input_errors_come_out(folder, case):
    build, damage, read = CASES[case]
    whole, path = build(), folder / "damaged"
    with warnings.catch_warnings(action="ignore"):
        path.write_bytes(whole)
        read(path)
        for number in range(ROUNDS):
            path.write_bytes(damage(whole, random.Random(f"{SEED} {case} {number}")))
            with contextlib.suppress(InputError):
                read(path)
