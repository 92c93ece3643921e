"""Encodings, workbooks, Parquet, ARFF and the files of statistics packages."""

import re
import sys
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

from tabchameleon.errors import InputError
from tabchameleon.tables.columns import Column
from tabchameleon.tables.reading.read import read_frame, read_table
from tabchameleon.tables.reading.rows import read_rows, read_rows_like
from tabchameleon.tables.schema import Coding, codings_of

pytestmark = pytest.mark.filterwarnings("error")
ROWS = [["ward", "dose", "outcome"], ["east", 1.5, "ill"], ["east", 2, "well"], ["west", 3, "ill"]]


def cells(path, **options):
    frame = read_frame(path, **options)
    return [list(frame), *frame.astype(object).where(frame.notna(), None).to_numpy().tolist()]


def workbook(path, rows=ROWS, merged=(), **more):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for span in merged:
        book.active.merge_cells(span)
    for reference, value in more.items():
        book.active[reference] = value
    book.save(path)
    return path


def rewritten(path, name=str, content=bytes):
    with zipfile.ZipFile(path) as archive:
        parts = {part: archive.read(part) for part in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for part, stored in parts.items():
            archive.writestr(name(part), content(stored))
    return path


def ods(path, rows):
    spaces = " ".join(
        f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text")
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {spaces}><office:body><office:spreadsheet><table:table table:name="S">'
            f"{rows}</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    return path


def ods_row(*texts, more=""):
    def cell(text):
        typed = f'<table:table-cell office:value-type="string"><text:p>{text}</text:p></table:table-cell>'
        return text if text.startswith("<") else typed

    return f"<table:table-row{more}>{''.join(map(cell, texts))}</table:table-row>"


def test_a_file_that_is_not_unicode_is_reported_and_its_encoding_can_be_named(folder):
    (folder / "t").write_bytes("BMI,outcome\n21,złośliwy\n".encode("cp1250"))
    with pytest.warns(UserWarning, match="read as Windows-1252.*--encoding"):
        assert cells(folder / "t")[1] == [21, "z³oœliwy"]
    assert cells(folder / "t", encoding="cp1250")[1] == [21, "złośliwy"]
    with pytest.raises(InputError, match=r"is not utf-8 throughout.*--encoding"):
        read_frame(folder / "t", encoding="utf-8")
    with pytest.raises(InputError, match="no text encoding called 'hex'"):
        read_frame(folder / "t", encoding="hex")


def test_a_file_that_names_its_own_encoding_is_believed(folder):
    (folder / "t").write_bytes('"a",b\nł,1\n'.encode("utf-8-sig"))
    assert cells(folder / "t", encoding="cp1250") == [["a", "b"], ["ł", 1]]


def test_strict_workbooks_backslashes_and_escapes(folder):
    def strict(xml):
        return xml.replace(
            b"schemas.openxmlformats.org/spreadsheetml/2006/main", b"purl.oclc.org/ooxml/spreadsheetml/main"
        )

    assert cells(rewritten(workbook(folder / "t"), content=strict)) == ROWS
    assert cells(rewritten(workbook(folder / "t"), name=lambda name: name.replace("/", "\\"))) == ROWS
    assert (
        cells(
            rewritten(
                workbook(folder / "t"), content=lambda xml: xml.replace(b">well<", b">we_x006C_l_x000D_\n<")
            )
        )
        == ROWS
    )


def test_merged_cells_are_filled_but_titles_and_notes_are_not(folder):
    rows = [["Wards in May"], *ROWS, ["* doses in mg"]]
    with pytest.warns(UserWarning, match="is a note"):
        assert cells(workbook(folder / "t", rows, ["A1:C1", "A3:A4", "A6:C6"])) == ROWS
    rows = [["id", "Pressure", None], [None, "upper", "lower"], ["a", 120, 80], ["b", 90, None], ["c", 1, 2]]
    found = cells(workbook(folder / "t", rows, ["A1:A2", "B1:C1", "B4:C4"]))
    assert found == [["id", "upper", "lower"], ["a", 120, 80], ["b", 90, 90], ["c", 1, 2]]


@pytest.mark.parametrize("stored", [b"<v/>", b"", b"<v>0</v>"])
def test_a_formula_without_a_result_is_an_error_where_it_is_used(folder, stored):
    path = rewritten(
        workbook(folder / "t", B3="=1+1"), content=lambda xml: re.sub(rb"<v ?/>|<v></v>", stored, xml)
    )
    with pytest.raises(InputError, match="line 3, column 'dose' has a formula without a stored result"):
        read_frame(path)
    with pytest.raises(InputError, match="column 'dose' has a formula"):
        list(read_rows(path, [Column("dose")]))
    assert len(next(read_rows(path, [Column("ward", ("east", "west"), worded=True)]))) == 3


def test_a_formula_with_a_result_is_that_result(folder):
    path = rewritten(
        workbook(folder / "t", B3="=1+1"), content=lambda xml: re.sub(rb"<v ?/>|<v></v>", b"<v>2</v>", xml)
    )
    assert cells(path) == ROWS


def test_spaces_in_the_far_corners_of_a_sheet_change_nothing(folder):
    assert cells(workbook(folder / "t", merged=["A2:A3"], XFD1=" ", A1048576=" ")) == ROWS


def test_an_ods_workbook(folder):
    spanning = (
        '<table:table-cell table:number-rows-spanned="2" '
        'office:value-type="string" office:string-value="east"/>'
    )
    padding = ods_row(
        '<table:table-cell table:number-columns-repeated="1024"/>',
        more=' table:number-rows-repeated="1048570"',
    )
    rows = [
        ROWS[0],
        [spanning, "1,5", "ill"],
        ["<table:covered-table-cell/>", "2", "well"],
        ["west", "3", "ill"],
    ]
    table = "".join(ods_row(*row) for row in rows)
    assert cells(ods(folder / "t", table + padding)) == ROWS
    with pytest.raises(InputError, match="line 5, column 'dose' has a formula"):
        read_frame(
            ods(folder / "t", table + ods_row("west", '<table:table-cell table:formula="of:=1"/>', "ill"))
        )
    with pytest.raises(InputError, match="used area is past the limit"):
        read_frame(ods(folder / "t", ods_row(*"x" * 100) + padding + ods_row("x")))


@pytest.mark.parametrize("kind", [pa.binary(), pa.large_binary(), pa.dictionary(pa.int8(), pa.binary())])
def test_text_stored_as_bytes_is_decoded(folder, kind):
    pq.write_table(pa.table({"a": pa.array(["é".encode(), None, b"x"], kind)}), folder / "t")
    assert cells(folder / "t") == [["a"], ["é"], [None], ["x"]]
    pq.write_table(pa.table({"a": pa.array(["ł".encode("cp1250")], kind)}), folder / "t")
    assert cells(folder / "t", encoding="cp1250") == [["a"], ["ł"]]
    with pytest.warns(UserWarning, match="not utf-8.*--encoding"):
        read_frame(folder / "t")


def test_a_flipped_bit_in_a_checksummed_parquet_file_is_noticed(folder):
    options = {"write_page_checksum": True, "compression": None, "write_statistics": False}
    pq.write_table(pa.table({"a": [1.5]}), folder / "t", **options)
    content = (folder / "t").read_bytes()
    (folder / "t").write_bytes(content.replace(b"\xf8\x3f", b"\xf8\x3e"))
    with pytest.raises(InputError, match=r"damaged Parquet.*CRC"):
        read_frame(folder / "t")


@pytest.mark.parametrize("count", [0, 2])
def test_a_damaged_count_in_a_parquet_file_loses_no_rows_in_silence(folder, count):
    whole, refusals = pd.DataFrame({"dose": range(21)}).to_parquet(compression=None), []
    for match in re.finditer(rb"[\x15\x16]\x2a", whole):  # a field of 21, which Thrift stores doubled
        (folder / "t").write_bytes(whole[: match.start() + 1] + bytes([2 * count]) + whole[match.end() :])
        try:
            assert len(read_frame(folder / "t")) == 21
        except InputError as error:
            refusals.append(str(error))
    assert any(f"it declares 21 rows, but {count} were found" in refusal for refusal in refusals)


def test_kept_identifiers_of_a_parquet_file_keep_their_digits(folder):
    pq.write_table(pa.table({"id": [2**53 + 1, None], "a": [1, 2]}), folder / "t")
    assert next(read_rows(folder / "t", [Column("a")], keep=["id"]))["id"][0] == 2**53 + 1


def test_arff_as_weka_reads_it(folder):
    (folder / "t").write_text(
        "@relation r\n@attribute a {'x % y',10%}\n@attribute b real\n@data % rows\n"
        "'x % y'\t1\n10%,2 % a remark\n10% 3\n10%,4,{0.5}\n{0 10%, 1 5}, {2}\n"
    )
    with pytest.warns(UserWarning, match="weights, which are ignored"):
        assert cells(folder / "t")[1:] == [["x % y", 1], ["10%", 2], ["10%", 3], ["10%", 4], ["10%", 5]]


@pytest.mark.parametrize("kind", ["sav", "dta", "xport"])
def test_files_of_statistics_packages_bring_their_labels(folder, kind):
    frame = pd.DataFrame({"sex": [1, 2, 1], "age": [30, 99, 41], "town": ["a", "", "b"], "ill": [0, 1, 1]})
    labels = {"variable_value_labels": {"sex": {1: "man", 2: "woman"}, "age": {99: "99 or more"}}}
    write = getattr(pyreadstat, f"write_{kind}")
    write(frame, folder / "t", column_labels={"age": "Age in years"}, **({} if kind == "xport" else labels))
    table = read_table(folder / "t", "ill")
    assert table.descriptions == {"age": "Age in years"}
    assert table.features["sex"].tolist() == [1, 2, 1]
    if kind != "xport":
        assert codings_of(table.features)["sex"] == Coding((("1", "man"), ("2", "woman")), holds="categories")
    assert table.features["town"].isna().tolist() == [False, True, False]
    # Alone, this row's age has a label for every value. It is still read as the labelled rows' were.
    write(frame[1:2], folder / "rows", **({} if kind == "xport" else labels))
    assert read_rows_like(folder / "rows", table.features).iloc[0, 1] == 99


@pytest.mark.parametrize(
    ("lost", "cause"), [([b"dose"], "a variable has no name"), ([b"dose", b"flag"], "cannot be read")]
)
def test_variables_that_lost_their_names_are_refused(folder, lost, cause):
    path = folder / "t"
    pyreadstat.write_dta(pd.DataFrame({"dose": [1.5, 2], "flag": [0, 1], "y": ["a", "b"]}), path)
    for name in lost:
        path.write_bytes(path.read_bytes().replace(name, bytes(len(name))))
    with pytest.raises(InputError, match=cause):
        read_table(path, "y")


def test_a_row_count_that_the_library_misreads_is_refused(folder):
    path = folder / "t"
    pyreadstat.write_dta(pd.DataFrame({"dose": [1.5, 2]}), path)
    count = b"<N>" + (2).to_bytes(8, "little")  # the library will make room for two rows, and read more
    path.write_bytes(path.read_bytes().replace(count, b"<N>" + (2**46 + 2).to_bytes(8, "little")))
    with pytest.raises(InputError, match="cannot be read"):
        read_frame(path)


def test_without_the_extra_the_error_gives_the_install_line(folder, monkeypatch):
    pyreadstat.write_sav(pd.DataFrame({"a": [1]}), folder / "t")
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(InputError, match="pip install pyreadstat"):
        read_frame(folder / "t")
