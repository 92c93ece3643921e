"""What the commands write, and what they leave behind when they cannot finish."""

import io
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal
from typer.testing import CliRunner

from tabchameleon.cli import app
from tabchameleon.errors import InputError
from tabchameleon.tables.reading import delimited, parquet
from tabchameleon.transfer.report import page
from tests.support.processes import wait_until

RELEASE = Path(__file__).parents[1] / "releases/86d27b8"
ADAPT = "adapt combined.prior decimal_commas.labelled.csv --target label"


@pytest.fixture(autouse=True)
def _beside_stored_models(folder):
    for pattern in ("mapped.*", "number_log.*", "three_classes.*", "combined.prior", "decimal_commas.lab*"):
        for path in RELEASE.glob(pattern):
            shutil.copy(path, folder)


def run(command):
    result = CliRunner().invoke(app, command.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


@pytest.mark.parametrize("name", ["mapped", "number_log", "three_classes"])
@pytest.mark.parametrize("command", ["predict --keep ward", "harmonise --keep ward"])
def test_parquet_holds_what_csv_does(name, command, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 300)  # several chunks
    command = f"{command} {name}.model {name}.csv --out"
    assert "will not be" not in run(f"{command} out.Parquet").stderr
    written, text = pd.read_parquet("out.Parquet"), {"ward": str, "ward (2)": str}
    expected = pd.read_csv(io.StringIO(run(f"{command} -").stdout), dtype=text)
    assert_frame_equal(written, expected, check_dtype=False, rtol=1e-12)
    assert {"007", "012"} & set(written["ward"])


def test_suggested_rows_can_be_written_as_parquet():
    run("suggest mapped.model mapped.csv -n 5 --out chosen.parquet")
    expected = pd.read_csv(io.StringIO(run("suggest mapped.model mapped.csv -n 5 --out -").stdout), dtype=str)
    assert_frame_equal(pd.read_parquet("chosen.parquet"), expected, check_dtype=False)


def test_kept_columns_of_parquet_keep_their_types_in_every_chunk(monkeypatch):
    monkeypatch.setattr(parquet, "CHUNK_CELLS", 100)
    table = pa.Table.from_pandas(pd.read_csv("three_classes.csv"))
    kept = {
        "id": pa.array([None] * 15 + [10**27 + n for n in range(15)], pa.decimal128(38, 0)),
        "day": pa.array([None] * 20 + list(range(10)), pa.date32()),
        "count": pa.array([1] * 29 + [None], pa.int8()),
        "note": pa.array(["=A1"] * 15 + ["b"] * 15).dictionary_encode(),
    }
    pq.write_table(pa.table({name: table[name] for name in table.column_names} | kept), "rows.parquet")
    run(f"predict three_classes.model rows.parquet --out out.parquet --keep {' --keep '.join(kept)}")
    written = pq.read_table("out.parquet")
    assert written.select(list(kept)) == pa.table(kept | {"note": kept["note"].dictionary_decode()})
    assert written["prediction"].type == pa.int64()


def test_no_rows_give_parquet_with_the_columns():
    Path("none.csv").write_text(Path("number_log.csv").read_text().splitlines()[0] + "\n")
    run("predict number_log.model none.csv --out out.parquet")
    assert pd.read_parquet("out.parquet").columns.tolist() == ["prediction", "low_90", "high_90"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_terminated_command_leaves_no_scratch_file(number, folder):
    header, *lines = Path("mapped.csv").read_text().splitlines(keepends=True)
    Path("many.csv").write_text(header + "".join(lines) * 20_000)
    Path("out.csv").write_text("as it was")
    command = [
        sys.executable,
        "-m",
        "tabchameleon",
        "predict",
        "mapped.model",
        "many.csv",
        "--out",
        "out.csv",
    ]
    default = lambda: signal.signal(number, signal.SIG_DFL)  # noqa: E731 (the tests may run under nohup)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=default) as process:
        wait_until(lambda: any(path.stat().st_size for path in folder.glob(".*.part")), 60)
        process.send_signal(number)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 128 + number
    assert not list(folder.glob(".*.part"))
    assert Path("out.csv").read_text() == "as it was"


def test_if_the_report_fails_neither_the_map_nor_the_model_is_replaced(monkeypatch, folder):
    for name in ("model", "map.csv"):
        Path(name).write_text("as it was")

    def full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(page, "report_page", full)
    with pytest.raises(OSError, match="No space"):
        run(f"{ADAPT} --out model --map-out map.csv --report page.html")
    assert Path("model").read_text() == Path("map.csv").read_text() == "as it was"
    assert not list(folder.glob(".*.part"))


def test_an_output_that_cannot_be_written_is_refused_before_the_work(monkeypatch):
    Path("combined.prior").write_text("It would be refused, if it were read.")
    with pytest.raises(InputError, match=r"Cannot write mapped.csv/a/page.html: .*mapped.csv is a file"):
        run(f"{ADAPT} --out model --report mapped.csv/a/page.html")
    monkeypatch.setattr(os, "access", lambda path, mode: not mode & os.W_OK)  # root may write anywhere
    with pytest.raises(InputError, match="Cannot write model: you may not write in"):
        run(f"{ADAPT} --out model")
