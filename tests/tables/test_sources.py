import hashlib
import http.server
import json
import re
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tabchameleon.errors import InputError
from tabchameleon.study.params import load_profile
from tabchameleon.tables.sources import builtin
from tabchameleon.tables.sources.builtin import BUILTIN, HOSPITALS, load_builtin, load_grey_images
from tabchameleon.tables.sources.mirror import mirror_file
from tabchameleon.tables.sources.openml import content_digest, load_openml
from tabchameleon.tables.table import Table
from tests.support.processes import free_port

ARFF = b"""@relation wines
@attribute ID numeric
@attribute acidity numeric
@attribute sweet {True,False}
@attribute 'taster name' string
@attribute quality numeric
@attribute batch numeric
@data
1,0.1,True,'Ann',5,7
2,?,False,'Bo',6,7
"""
DESCRIPTION = """<oml:data_set_description xmlns:oml="http://openml.org/openml">
<oml:id>7</oml:id><oml:name>wines</oml:name><oml:version>1</oml:version><oml:format>ARFF</oml:format>
<oml:description>Wines</oml:description><oml:url>{url}/data</oml:url>
<oml:parquet_url>{url}/bucket/unchecked.pq</oml:parquet_url>
<oml:default_target_attribute>quality</oml:default_target_attribute>
<oml:row_id_attribute>ID</oml:row_id_attribute>
<oml:ignore_attribute>taster name</oml:ignore_attribute><oml:ignore_attribute>batch</oml:ignore_attribute>
<oml:md5_checksum>{md5}</oml:md5_checksum></oml:data_set_description>"""
WINES = pd.DataFrame({"acidity": [0.1, np.nan], "sweet": ["True", "False"], "quality": ["5", "6"]})
STALL = object()


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A loopback stand-in for OpenML and UCI. `replies` maps a path to bytes, a status, or STALL."""
    finished = threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            path = self.path.partition("?")[0]
            self.server.requests.append(path)
            reply = self.server.replies.get(path, 404)
            if isinstance(reply, int):
                return self.send_error(reply)
            self.send_response(200)
            self.end_headers()
            return finished.wait(120) if reply is STALL else self.wfile.write(reply)

        def log_message(self, *details):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.requests = f"http://127.0.0.1:{server.server_port}", []
        description = DESCRIPTION.format(url=server.url, md5=hashlib.md5(ARFF).hexdigest())
        server.replies = {"/api/v1/xml/data/7": description.encode(), "/data": ARFF}
        for folder in ("openml", ".openml"):  # where the client looks on Linux, and elsewhere
            (tmp_path / folder).mkdir()
            (tmp_path / folder / "config").write_text(
                f"server={server.url}/api/v1/xml\nconnection_n_retries=1\n"
            )
        for variable in ("HOME", "USERPROFILE", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"):
            monkeypatch.setenv(variable, str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(builtin, "UCI_HEART", server.url)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        finished.set()
        server.shutdown()


def digest(table):
    return content_digest(pd.concat([table.features, table.target], axis=1))


def stored(tmp_path):
    return [path.name for path in (tmp_path / "tabchameleon").rglob("*") if path.is_file()]


def test_a_download_is_tidied_cached_and_repaired(server, tmp_path):
    table = load_openml(7, content_digest(WINES))
    assert list(table.features) == ["acidity", "sweet"]
    assert list(table.target) == ["5", "6"]
    assert server.requests == ["/api/v1/xml/data/7", "/data"]
    assert stored(tmp_path) == ["7.parquet"]
    assert not list(tmp_path.rglob("*.pkl*"))

    with pytest.raises(InputError, match=f"has the checksum {content_digest(WINES)}, not 00"):
        load_openml(7, "00")
    assert digest(load_openml(7)) == digest(table)
    assert len(server.requests) == 2

    next(tmp_path.rglob("7.parquet")).write_bytes(b"PAR1 cut short")
    assert digest(load_openml(7)) == digest(table)
    assert len(server.requests) == 4


@pytest.mark.parametrize(
    ("path", "reply", "message"),
    [("/api/v1/xml/data/7", 503, "503"), ("/data", ARFF.replace(b"0.1", b"0.2"), "[Cc]hecksum")],
    ids=["unavailable", "wrong checksum"],
)
def test_a_failed_download_is_explained_and_not_cached(server, tmp_path, path, reply, message):
    server.replies[path] = reply
    with pytest.raises(InputError, match=f"OpenML data set 7 failed.*{message}.*CHAMELEON_DATA_MIRROR"):
        load_openml(7)
    assert stored(tmp_path) == []


def test_a_file_that_the_client_always_refuses_gets_other_advice(server):
    latin = ARFF + "% größe\n".encode("cp1252")
    description = DESCRIPTION.format(url=server.url, md5=hashlib.md5(latin).hexdigest())
    server.replies = {"/api/v1/xml/data/7": description.encode(), "/data": latin}
    with pytest.raises(InputError, match="Download it by hand"):
        load_openml(7)


def test_a_users_key_stays_out_of_the_error_and_each_server_has_its_own_cache(server, tmp_path):
    load_openml(7)
    for folder in ("openml", ".openml"):
        settings = (
            f"server=http://127.0.0.1:{free_port()}/api/v1/xml\napikey=0a1b2c\nconnection_n_retries=1\n"
        )
        (tmp_path / folder / "config").write_text(settings)
    with pytest.raises(InputError, match=r"api_key=\.\.\.") as caught:
        load_openml(7)
    assert "0a1b2c" not in str(caught.value)


def test_a_pin_that_is_not_strict_only_warns(tmp_path, monkeypatch):
    (tmp_path / "openml").mkdir()
    WINES.to_parquet(tmp_path / "openml" / "7_wines.parquet")
    monkeypatch.setenv("CHAMELEON_DATA_MIRROR", str(tmp_path))
    with pytest.warns(UserWarning, match="Results may differ"):
        assert digest(load_openml(7, "00", strict=False)) == content_digest(WINES)


def test_the_papers_tables_are_pinned_to_the_copies_behind_the_published_results(shared, monkeypatch):
    monkeypatch.setenv("CHAMELEON_DATA_MIRROR", str(shared / "data"))
    _, paper = load_profile(Path(__file__).parents[2] / "params.yaml", "paper")
    sources = [entry.source[0] for entry in paper.datasets]
    assert len(sources) == 23
    assert [digest(load_openml(source.openml)) for source in sources] == [source.sha256 for source in sources]


def test_a_stalled_server_ends_in_a_time_out(server, tmp_path):
    server.replies["/data"] = STALL
    for deadline in (5, 15, 60):  # on a busy machine, the first may pass before the client has started
        with pytest.raises(InputError, match=f"timed out after {deadline} s"):
            load_openml(7, deadline=deadline)
        if "/data" in server.requests:
            break
    assert "/data" in server.requests
    assert stored(tmp_path) == []


def replay(server, folder, id):
    description = (folder / "description.xml").read_text("utf-8")
    description = re.sub(r"<oml:(\w*url)>.*?</oml:\1>", rf"<oml:\1>{server.url}/data</oml:\1>", description)
    server.replies = {
        f"/api/v1/xml/data/{id}": description.encode(),
        "/data": (folder / "dataset.arff").read_bytes(),
    }
    return load_openml(id)


def test_real_replies_give_the_mirrors_table(server, shared, monkeypatch):
    downloaded = replay(server, shared / "data" / "openml-wire" / "test-server-20_diabetes", 20)
    monkeypatch.setenv("CHAMELEON_DATA_MIRROR", str(shared / "data"))
    assert load_openml(37, digest(downloaded)).features.shape == (768, 8)


def test_real_replies_with_categories_and_missing_values(server, shared):
    table = replay(server, shared / "data" / "openml-wire" / "2_anneal", 2)
    assert table.features.shape == (898, 38)
    assert table.features.isna().sum().sum() == 22175  # as in the server's list of qualities
    assert table.target.nunique() == 5


def test_the_mirror_comes_first_and_is_checked(server, tmp_path, monkeypatch):
    WINES.to_parquet(tmp_path / "openml" / "7_wines.parquet")
    monkeypatch.setenv("CHAMELEON_DATA_MIRROR", str(tmp_path))
    assert digest(load_openml(7)) == content_digest(WINES)
    assert server.requests == []
    assert mirror_file("openml/77_*.parquet") is None
    manifest = {"files": [{"file": "openml/7_wines.parquet", "sha256": "00"}]}
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match=r"7_wines\.parquet does not have the checksum"):
        load_openml(7)
    monkeypatch.setenv("CHAMELEON_DATA_MIRROR", str(tmp_path / "misspelt"))
    with pytest.raises(InputError, match="not a folder"):
        load_openml(7)


@pytest.mark.parametrize("name", [name for name in BUILTIN if name not in HOSPITALS])
def test_no_column_of_an_embedded_table_gives_the_target_away(name):
    table = load_builtin(name)
    assert table.target.value_counts().min() >= 170
    for _, column in table.features.items():
        bins = column if column.nunique() < 30 else pd.qcut(column, 30, duplicates="drop")
        assert pd.crosstab(bins, table.target).max(axis=1).sum() < 0.95 * len(column)


def test_an_unknown_name_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'digits'"):
        load_builtin("digit")


def test_a_hospital_is_downloaded_and_validated(server, tmp_path):
    rows = "32,1,1,95,0,?,0,127,0,.7,1,?,?,1\n" + "34,1.0,4,115,210,?,?,154,0,.2,1,?,7,0\n" * 122
    for wrong in (b"<html>Moved</html>", rows[:-380].encode()):
        server.replies["/processed.switzerland.data"] = wrong
        with pytest.raises(InputError, match="not the table of 123 patients"):
            load_builtin("heart_switzerland")
    assert stored(tmp_path) == []
    server.replies["/processed.switzerland.data"] = rows.encode()
    table = load_builtin("heart_switzerland")
    assert list(table.target[:2]) == ["disease", "healthy"]
    assert list(table.features["chol"][:2].fillna(-1)) == [-1, 210]
    assert list(table.features["sex"].cat.categories) == ["1"]


def test_hospitals_from_the_mirror(shared, monkeypatch):
    monkeypatch.setenv("CHAMELEON_DATA_MIRROR", str(shared / "data"))
    tables = [load_builtin(name) for name in HOSPITALS]
    assert [(table.target == "healthy").sum() for table in tables] == [164, 188, 51, 8]
    assert [table.features["chol"].isna().sum() for table in tables] == [0, 23, 56, 123]


def test_grey_images_are_rebuilt_from_openmls_rows(monkeypatch):
    pixels = np.arange(3 * 784).reshape(3, 784) % 256
    table = Table(pd.DataFrame(pixels.astype(float)), pd.Series(["5", "0", "4"], dtype="category"))
    monkeypatch.setattr(builtin, "load_openml", {554: table}.get)
    monkeypatch.setattr(builtin, "TRAINING_IMAGES", 2)
    images, labels, is_train = load_grey_images("mnist")
    assert (images.dtype, images.shape, images[0, 1, 0]) == (np.uint8, (3, 28, 28), 28)
    assert (list(labels), list(is_train)) == ([5, 0, 4], [True, True, False])
