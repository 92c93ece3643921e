"""The review page, in a real browser."""

import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tabchameleon import ChameleonClassifier, Prior
from tabchameleon.transfer.review_page.page import review_page
from tests.support.browser import chromium, opened, save_map
from tests.support.commands import run

ADAPT = ("adapt", "prior", "site.csv", "--out", "model")


def patients(seed, rows=400):
    rng, sick = np.random.default_rng(seed), np.arange(rows) % 2
    tumour = np.round(np.exp(rng.normal(3 + 0.4 * sick, 0.5)))
    columns = {
        "age": np.round(rng.normal(50 + 3 * sick, 9)),
        "chol (mg/dL)": np.round(rng.normal(200 + 25 * sick, 30), 3),
        "health": 1 + rng.binomial(4, 0.65 - 0.35 * sick),
        "smoker": np.where(rng.random(rows) < 0.2 + 0.3 * sick, "yes", "no"),
        "size": np.select([tumour <= 20, tumour <= 50], ["<20", "20-50"], ">50"),
        "state": np.array(["well", "sick"])[sick],
    }
    return pd.DataFrame(columns), tumour


def at_another_site(seed):
    """The same patients under names that say nothing, and with other units and codes."""
    plain, tumour = patients(seed)
    columns = {
        "age": plain.age.mask(plain.index < 12, 999),
        "q1": plain["chol (mg/dL)"] / 38.665,
        "q2": 6 - plain.health,
        "q3": plain.smoker.map({"yes": "A", "no": "B"}),
        "q4": tumour,
        "room": plain.index % 7,
        "state": plain.state.map({"sick": "x", "well": "y"}),
    }
    return plain, pd.DataFrame(columns)


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    patients(0, 600)[0].to_csv("source.csv", index=False)
    at_another_site(1)[1].to_csv("site.csv", index=False)
    run("learn", "source.csv", "--target", "state", "--summary-only", "--out", "prior")


def harmonised(rows="site.csv"):
    return pd.read_csv(io.StringIO(run("harmonise", "model", rows, "--out", "-").stdout))


def open_column(page, column):
    page.click("#show-table")
    page.locator("tr", has=page.get_by_role("rowheader", name=column, exact=True)).get_by_role(
        "button"
    ).click()


def choose(page, name):
    page.focus("#other")
    page.select_option(
        "#other",
        page.locator("#other option", has_text=re.compile(f"^{re.escape(name)} ")).first.get_attribute(
            "value"
        ),
    )


def content(file):
    return json.loads(re.search(r'id="content">(.*?)</script>', Path(file).read_text("utf-8"))[1])


@pytest.mark.parametrize("width", [1280, 380])
def test_answers_by_mouse_survive_a_reload_and_give_the_plain_table(browser, width):
    run(*ADAPT, "--target", "state", "--review", "site.html")
    with opened(browser, "site.html", width) as page:
        assert save_map(page).read_text().count("\n") == 1  # nothing is answered yet
        open_column(page, "q1")
        choose(page, "chol (mg/dL)")
        page.select_option("#unit", "mmol/l")
        assert "converted" in page.inner_text("figure.ours")
        open_column(page, "q2")
        choose(page, "health")
        page.check("#how-value")
        before = page.inner_text(".effect")
        page.check("#how-reversed")
        assert {"raises", "lowers"} <= {*before.split(), *page.inner_text(".effect").split()}
        open_column(page, "q3")
        choose(page, "smoker")
        page.get_by_label("A", exact=False).and_(page.locator("select[id^=pair]")).select_option(label="yes")
        page.get_by_label("B", exact=False).and_(page.locator("select[id^=pair]")).select_option(label="no")
        page.reload()
        open_column(page, "q4")
        choose(page, "size")
        page.check("#how-ranges")
        assert page.inner_text("#chosen").strip() == "Selected: size \u00b7 Cut it into their categories"
        open_column(page, "age")
        page.get_by_label("999 means missing").check()
        page.click("summary")
        page.check("#effect-raises")
        open_column(page, "room")
        page.click("summary")
        page.check("#ignore")
        open_column(page, "(labels)")
        page.select_option("#label-0", label="sick")
        page.click("#confirm")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        page.reload()
        saved = save_map(page)
    result = run(*ADAPT, "--target", "state", "--map", saved, "--review", "again.html")
    assert "Check" not in result.stderr
    shared, plain = harmonised(), at_another_site(1)[0].drop(columns="state")
    pd.testing.assert_frame_equal(
        shared, plain.assign(age=plain.age.mask(plain.index < 12)), check_dtype=False, rtol=1e-4
    )
    model = ChameleonClassifier.load("model")
    assert model.label_map_ == {"x": "sick", "y": "well"}
    assert model.alignment_.set_index("column").loc[
        ["age", "room"], ["effect", "ignore"]
    ].to_numpy().tolist() == [["raises", ""], ["", "yes"]]
    with opened(browser, "again.html") as page:  # the next page starts from those answers
        again = pd.read_csv(save_map(page), index_col="column")
    first = pd.read_csv(saved, index_col="column")
    pd.testing.assert_frame_equal(again.loc[first.index], first)


def test_the_keyboard_alone_answers_skips_and_saves(browser):
    run(*ADAPT, "--no-labels", "--review", "site.html")
    asked = content("site.html")
    with opened(browser, "site.html") as page:
        first = page.inner_text("h2")
        page.keyboard.press("PageDown")
        assert page.inner_text("h2") != first
        page.keyboard.press("PageUp")
        while "q2" not in page.inner_text("h2"):
            page.keyboard.press(
                "Enter"
                if page.locator("#go-on:focus").count()
                else "PageDown"
                if page.locator("form").count()
                else "Tab"
            )
        while not page.locator("#other:focus").count():
            page.keyboard.press("Tab")
        page.keyboard.type("h")
        page.keyboard.press("Tab")
        while not page.locator("#how-reversed:checked").count():
            page.keyboard.press("ArrowDown")
        page.keyboard.press("Enter")
        assert "q2" not in page.inner_text("h2")
        while not page.locator("#save:focus").count():
            page.keyboard.press("Shift+Tab")
        with page.expect_download() as download:
            page.keyboard.press("Enter")
        download.value.save_as("map.csv")
    assert 0 < asked["matter"] < len(asked["questions"])
    assert Path("map.csv").read_text().splitlines()[1:] == ["q2,health,reversed"]
    run(*ADAPT, "--no-labels", "--map", "map.csv")
    assert list(harmonised().health) == list(at_another_site(1)[0].health)


def test_it_asks_for_a_strong_column_first_and_says_when_the_rest_hardly_matter(browser):
    pd.read_csv("site.csv")[["age", "q3", "room"]].assign(
        a=range(400, 0, -1), b=np.arange(400) % 11, c=np.arange(400) % 13
    ).to_csv("site.csv", index=False)
    run(*ADAPT, "--no-labels", "--review", "site.html")
    with opened(browser, "site.html") as page:
        assert "health" in page.inner_text("form")
        for _ in range(content("site.html")["matter"]):
            assert "hardly matter" not in page.inner_text("h2")
            page.click("#skip")
        assert page.inner_text("h2") == "The rest hardly matter"


def test_sources_are_linked_in_the_table_of_concepts(browser):
    learn = ("learn", "source.csv", "site.csv", "--target", "state", "--summary-only", "--out", "joined")
    run(*learn, "--review", "sources.html")
    with opened(browser, "sources.html") as page:
        assert page.locator("thead th").all_inner_texts() == ["Shared column", "source", "site"]
        page.get_by_role("button", name=re.compile("^q2")).click()
        choose(page, "health")
        page.check("#how-reversed")
        page.click("#confirm")
        row = page.locator("tr", has=page.get_by_role("rowheader", name="chol (mg/dL)"))
        if row.get_by_role("button", name="Find chol").count():
            row.get_by_role("button", name="Find chol").click()
            choose(page, "q1")
        else:
            page.get_by_role("button", name=re.compile("^q1")).click()
            choose(page, "chol (mg/dL)")
        page.select_option("#unit", "mmol/l")
        page.click("#confirm")
        assert "q1" in row.inner_text()
        page.get_by_role("button", name="x \u2192").click()
        page.select_option("#label-0", label="sick")
        saved = save_map(page)
    run(*learn, "--map", saved)
    prior = Prior.load("joined")
    assert prior.origins["health"] == [("source", "health"), ("site", "q2")]
    assert prior.origins["chol (mg/dL)"] == [("source", "chol (mg/dL)"), ("site", "q1")]
    first, second = map(prior.sources.summary_of, prior.sources.origins[prior.sources.positions["health"]])
    assert_allclose(first.shares, second.shares, atol=0.08)
    assert prior.sources.parts[1].declared_classes == {"x": "sick", "y": "well"}


def test_hostile_names_stay_text_on_the_page_and_in_the_map(browser):
    name, word = "</script><img src=x onerror=alert(1)>", '=1+1, "a" -> {{ 7 * 7 }}<!--'
    source, site = pd.read_csv("source.csv"), pd.read_csv("site.csv")
    source.replace({"yes": word}).rename(columns={"smoker": name}).to_csv("source.csv", index=False)
    site.replace({"A": "__proto__"}).rename(columns={"q3": "=cmd|<b>"}).to_csv("site.csv", index=False)
    run("learn", "source.csv", "--target", "state", "--summary-only", "--out", "prior")
    run(*ADAPT, "--no-labels", "--review", "site.html")
    with opened(browser, "site.html") as page:
        open_column(page, "=cmd|<b>")
        choose(page, name)
        page.get_by_label("__proto__").select_option(label=word)
        assert name in page.inner_text("figure.theirs")
        assert not page.locator("main img, main b").count()
        saved = save_map(page)
    assert saved.read_text().splitlines()[1].startswith("'=cmd")
    assert "B -> B" in saved.read_text()  # which says that it has no partner
    model = ChameleonClassifier(Prior.load("prior")).fit(
        rows := pd.read_csv("site.csv"), None, column_map=saved
    )
    with pytest.warns(UserWarning, match="'B'"):
        assert list(model.harmonise(rows)[name] == word) == list(site.q3 == "A")


def test_the_page_holds_no_row():
    site = pd.read_csv("site.csv")[:40]
    site.loc[0, ["q1", "q3"]] = 77.125, "Jane Roe"
    site.assign(name=[f"Patient {n}" for n in range(40)]).to_csv("site.csv", index=False)
    run(*ADAPT, "--target", "state", "--review", "site.html")
    text = Path("site.html").read_text("utf-8")
    assert not [cell for cell in ("Jane Roe", "Patient 7", "77.1", str(site.q1[1])) if cell in text]
    for column in content("site.html")["tables"][0]["columns"]:
        assert all(round(share * column["rows"]) >= 3 for share in column.get("shares", ()))


def test_a_page_of_2000_columns_draws_no_more_than_it_shows(browser):
    """benchmarks/review_speed.py times it."""
    run(*ADAPT, "--no-labels", "--review", "site.html")
    wide = content("site.html")
    columns = wide["tables"][0]["columns"]
    columns += [
        columns[0] | {"name": f"c{j}", "cell": f"c{j}", "match": None} for j in range(len(columns), 2000)
    ]
    wide["concepts"] += [wide["concepts"][0] | {"name": f"s{k}", "cell": f"s{k}"} for k in range(1995)]
    Path("wide.html").write_text(review_page("Wide", wide, "wide.map.csv"), "utf-8")
    with opened(browser, "wide.html") as page:
        page.click("#show-table")
        assert page.locator("main *").count() < 1000
        page.fill("#search", "c1999")
        page.locator("tbody button").click()
        choose(page, "s1994")
        assert page.locator("main *:not(option)").count() < 500
        assert save_map(page).read_text().splitlines()[1].startswith("c1999,s1994")


def test_columns_follow_their_concept_into_another(browser):
    third = pd.read_csv("site.csv")[:200]
    third.assign(w=third.q1.gt(5.5).map({True: "up", False: "down"}))[["w", "age", "state"]].to_csv(
        "third.csv", index=False
    )
    learn = (
        "learn",
        "source.csv",
        "site.csv",
        "third.csv",
        "--target",
        "state",
        "--summary-only",
        "--out",
        "joined",
    )
    pd.read_csv("site.csv").eval("q1 = q1 ** 4").to_csv("site.csv", index=False)
    run(*learn, "--review", "sources.html")
    with opened(browser, "sources.html") as page:
        for column, match in (("w", "q1"), ("q1", "chol (mg/dL)")):
            page.get_by_role("button", name=re.compile(f"^{column}\\b")).click()
            choose(page, match)
            page.click("#confirm")
        page.get_by_role("button", name="w check").click()
        page.check("#how-numbers")
        page.click("#confirm")
        assert "different numbers" in page.get_by_role("alert").inner_text()
        page.get_by_label("up", exact=True).fill("240")
        page.get_by_label("down", exact=True).fill("190,5")
        page.click("#confirm")
        saved = save_map(page)
    run(*learn, "--map", saved)
    sources = Prior.load("joined").sources
    *_, last = origins = sources.origins[sources.positions["chol (mg/dL)"]]
    assert len(origins) == 3
    assert list(sources.summary_of(last).values) == [190.5, 240]


def test_that_a_site_lacks_a_column_is_saved_obeyed_and_not_asked_again(browser):
    pd.read_csv("site.csv")[["age", "room", "q3"]].to_csv("site.csv", index=False)
    run(*ADAPT, "--no-labels", "--review", "site.html")
    with opened(browser, "site.html") as page:
        while "have" not in (title := page.inner_text("h2")):
            page.click("#skip")
        page.click("#confirm")
        saved = save_map(page)
    (line,) = saved.read_text().splitlines()[1:]
    assert title == f"Does site have \u201c{line.removeprefix('(none),')}\u201d?"
    saved.write_text(f"{saved.read_text()}(none),age\n")
    run(*ADAPT, "--no-labels", "--map", saved, "--review", "again.html", "--map-out", "written.csv")
    assert ChameleonClassifier.load("model").alignment_.match[0] is None
    assert list(pd.read_csv("written.csv").column).count("(none)") == 2
    assert len(content("again.html")["questions"]) < len(content("site.html")["questions"])
    with opened(browser, "again.html") as page:
        assert save_map(page).read_text().splitlines()[1:] == [line, "(none),age"]
