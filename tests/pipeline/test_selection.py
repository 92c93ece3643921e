"""A deployment selects its profile for one run."""

import pytest

from tabchameleon.pipeline.selection import PARAMS, put_back, selected_for_now
from tabchameleon.study.params import load_profile, select_profile
from tabchameleon.study.provenance import origin
from tests.support.processes import git

TEXT = """# größe
profile: "one"  # mine
profiles:
  one: &one {datasets: [anes96], methods: [pad]}
  two: *one
  three: *one
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_params_is_left_as_it_was_found_even_by_a_failure(folder, encoding):
    PARAMS.write_bytes(content := TEXT.replace("\n", "\r\n").encode(encoding))
    with pytest.raises(KeyError, match="two"), selected_for_now(PARAMS, "two"):
        raise KeyError(load_profile(PARAMS)[0])
    assert PARAMS.read_bytes() == content


def test_after_a_kill_the_next_run_puts_it_back_and_keeps_other_edits(folder):
    PARAMS.write_text(TEXT)
    (killed := selected_for_now(PARAMS, "two")).__enter__()
    PARAMS.write_text(PARAMS.read_text() + "# more\n")
    put_back(PARAMS)
    assert PARAMS.read_text() == TEXT + "# more\n"
    killed.__exit__(None, None, None)

    with selected_for_now(PARAMS, "two"):
        select_profile(PARAMS, "three")
    assert load_profile(PARAMS)[0] == "three"


def test_selecting_a_committed_profile_is_no_uncommitted_change(folder):
    PARAMS.write_text(TEXT)
    git(folder, "init", "add -A", "commit -m start")
    select_profile(PARAMS, "two")
    assert origin(folder)["dirty"] == "false"
    PARAMS.write_text(PARAMS.read_text().replace("pad", "oracle"))
    assert origin(folder)["dirty"] == "true"
