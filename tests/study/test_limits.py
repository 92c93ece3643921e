"""A params.yaml past a limit is refused with one short message."""

import pytest

from tabchameleon.errors import InputError
from tabchameleon.study.params import load_profile

START = "profile: p\nprofiles:\n  p:\n    datasets: [digits]\n    methods: [logistic]\n"
ALIASES = "    a0: &a0 [x, x, x, x, x]\n" + "".join(
    f"    a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(9)
)
CHAIN = "    a0: &a0 [x]\n" + "".join(f"    a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(99))


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("    seeds: " + "[" * 2000 + "]" * 2000, "line 6: values are nested past the limit of 30"),
        (CHAIN, "nested past the limit of 30"),
        (ALIASES, "with its aliases written out, it is past the limit of 200,000 values"),
        ("    seeds: &s [*s]", "an alias stands inside"),
        ("    seeds: [" + "x, " * 2000 + "]", "There are 1,98. more faults"),
        ("    episodes: " + "9" * 5000, "a value is past the limit of 4,000 characters"),
        ("#" * 300_000, "past the limit of 300 kB"),
        ("    episodes: 1000000000000", r"p\.episodes: the limit is 1,000,000, but it is 1,000,000,000,000"),
        ("    meta: {steps: 1000000000000}", r"p\.meta\.steps: the limit is 100,000,000"),
        ("    network: {base_widths: [16, 10000000]}", "base_widths: the limit is 10,000"),
        ("    episodes: 2024-13-01", "not valid YAML"),
        ("    episodes: !!int ''", "not valid YAML"),
    ],
    ids=range(12),
)
def test_past_a_limit(folder, more, message):
    (folder / "params.yaml").write_text(START + more)
    with pytest.raises(InputError, match=message) as raised:
        load_profile(folder / "params.yaml")
    assert len(str(raised.value)) < 6000
