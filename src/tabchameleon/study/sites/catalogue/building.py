"""A family of the catalogue, with each table from the mirror, the cache or its public source."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from tabchameleon.errors import InputError, suggest
from tabchameleon.files import replacing
from tabchameleon.study.sites.catalogue.entries import FamilyFile, SiteEntry, family_file
from tabchameleon.study.sites.catalogue.fetching import GoneError, fetch
from tabchameleon.study.sites.catalogue.formats import read_source
from tabchameleon.study.sites.catalogue.preparing import checksum, prepare, typed
from tabchameleon.study.sites.catalogue.truth import true_map, true_values
from tabchameleon.tables.reading.read import read_table
from tabchameleon.tables.sources.mirror import cache_folder, mirror_file
from tabchameleon.tables.table import Table
from tabchameleon.validation.family import Family, against_the_rest, blaming, relabelled, source_names


def catalogue_family(name: str, leave_out: Collection[str] = ()) -> Family:
    """Sites whose source has gone are left out, with a note. If too few remain, the family has no sites."""
    family, tables, notes = family_file(name), {}, []
    for site in leave_out:
        if site not in family.sites:
            raise InputError(f"It has no site {site!r} to leave out. {suggest(site, family.sites)}")
    for site, entry in family.sites.items():
        if site not in leave_out:
            with blaming(f"Site {site!r}"):
                try:
                    tables[site] = _table(table_file(name, family, site), entry)
                except GoneError as error:
                    notes.append(f"The site {site} of {name} is left out: {error}")
    groups = {site: group for site in tables if (group := family.sites[site].group)}
    if not tables or not all(source_names(site, list(tables), groups) for site in tables):
        return Family(name, (), notes=(*notes, f"{name} is left out: too few of its sites remain."))
    built = Family.of(name, tables, family.task, true_map(family, tables), groups)
    return replace(
        built,
        sites=tuple(replace(site, order=tuple(family.order)) for site in built.sites),
        true_values=true_values(family, tables),
        notes=(*notes, *built.notes),
    )


def table_file(name: str, family: FamilyFile, site: str) -> Path:
    """A Parquet file that has the site's prepared table. The cache is laid out as a mirror is."""
    entry, place = family.sites[site], f"sites/{name}/{site}.parquet"
    if path := mirror_file(f"*{place}"):
        if not has_table(path, entry):
            raise InputError(f"{path} is not the table that the catalogue pins. Copy it again, or remove it.")
        return path
    path = cache_folder() / place
    if not has_table(path, entry):
        frames = [read_source(fetch(source.download), source, entry.read) for source in entry.sources]
        table = prepare(
            frames, entry.steps, entry.target, lambda other: pd.read_parquet(table_file(name, family, other))
        )
        if (found := checksum(table)) != entry.checksum:
            raise InputError(
                f"Its files are the right ones, but the prepared table has the checksum {found}, and should "
                f"have {entry.checksum}. Install the versions of pandas and rdata that constraints.txt names."
            )
        with replacing(path) as scratch:
            table.to_parquet(scratch, index=False)
    return path


def has_table(path: Path, entry: SiteEntry) -> bool:
    try:
        return checksum(pd.read_parquet(path)) == entry.checksum
    except (OSError, pa.ArrowException, ValueError, TypeError):
        return False


def _table(path: Path, entry: SiteEntry) -> Table:
    """With the family's classes. One type for whole numbers gives any copy of a table the same study keys."""
    table = read_table(path, entry.target)
    features = table.features.copy()
    for column in features.select_dtypes("number"):
        features[column] = typed(features[column])
    table = Table(features, table.target, entry.descriptions)
    return (
        relabelled(table, entry.labels) if entry.positive is None else against_the_rest(table, entry.positive)
    )
