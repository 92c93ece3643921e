import stat

import pytest

from tabchameleon.files import replacing, write_atomically


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("kept", [0o600, 0o664, 0o440])
def test_a_replaced_file_keeps_its_mode_and_is_private_meanwhile(tmp_path, kept):
    path = tmp_path / "model"
    path.write_text("old")
    path.chmod(kept)
    with replacing(path) as scratch:
        write_atomically(scratch, "new")
        assert mode(scratch) == 0o600
    assert (path.read_text(), mode(path)) == ("new", kept)


def test_a_new_file_has_the_usual_mode(tmp_path):
    (tmp_path / "usual").write_text("")
    write_atomically(tmp_path / "new", "")
    assert mode(tmp_path / "new") == mode(tmp_path / "usual")


@pytest.mark.parametrize("exists", [True, False])
def test_a_symbolic_link_is_followed(tmp_path, exists):
    (tmp_path / "models").mkdir()
    real, link = tmp_path / "models" / "march", tmp_path / "current"
    if exists:
        real.write_text("old")
    link.symlink_to("models/march")
    write_atomically(link, "new")
    assert link.is_symlink()
    assert real.read_text() == "new"
    assert list(real.parent.iterdir()) == [real]
