"""`chameleon example`: the files of docs/guide/tutorial.md. The benchmark's catalogue credits the data."""

from pathlib import Path
from typing import Annotated

import typer

from tabchameleon.errors import InputError
from tabchameleon.files import write_atomically

NEW_SITE, FIRST_LABELS, LATER_LABELS = "midatlantic_men", 40, 1000


def example(folder: Annotated[Path, typer.Argument(metavar="DIR", help="It is created if need be.")]) -> None:
    """Write the tutorial's tables: three real surveys. It needs the extra `examples`."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give the name of a folder.")
    from tabchameleon.validation.examples import example_family

    tables = {
        site.name: site.features.assign(high_income=site.target)
        for site in example_family("high_income").sites
    }
    # The new site's labels are kept apart, as if they had to be looked up.
    new = tables.pop(NEW_SITE).sample(frac=1, random_state=0)
    new.insert(0, "person", [f"{number:05}" for number in range(1, len(new) + 1)])
    tables["men"] = new[FIRST_LABELS:-LATER_LABELS].drop(columns="high_income")
    tables["men_labelled"], tables["men_later"] = new[:FIRST_LABELS], new[-LATER_LABELS:]
    files = {folder / f"{name}.csv": table.to_csv(index=False).encode() for name, table in tables.items()}
    for path, content in files.items():
        if path.exists() and not (path.is_file() and path.read_bytes() == content):
            raise InputError(f"{path} exists, and would be overwritten. Choose another folder.")
    for (path, content), table in zip(files.items(), tables.values(), strict=True):
        write_atomically(path, content)
        print(f"Wrote {path}: {len(table):,} rows.")
