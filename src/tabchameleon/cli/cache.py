"""`chameleon cache`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from tabchameleon.study.upkeep import Cache

cache = typer.Typer(
    help="See or remove the stored results of this workspace's studies.", no_args_is_help=True
)
DryRun = Annotated[bool, typer.Option("--dry-run", help="Tell what would be removed, and remove nothing.")]


def _open() -> "Cache":
    from tabchameleon.study.upkeep import Cache

    return Cache(Path())


def _amount(stored: "Cache", keys: set[str]) -> str:
    return f"{len(keys):,} results ({sum(stored.sizes.get(key, 0) for key in keys) / 1e6:,.1f} MB)"


@cache.command()
def ls() -> None:
    """List what .cells/ holds, by profile and method."""
    stored = _open()
    lines = [("profile", "method", "results", "MB", "CPU minutes")]
    for holding in stored.holdings():
        records = filter(None, map(stored.store.find, holding.keys))
        seconds = sum(record.meta.get("usage", {}).get("cpu_seconds", 0) for record in records)
        megabytes = sum(stored.sizes[key] for key in holding.keys) / 1e6
        figures = f"{len(holding.keys):,}", f"{megabytes:,.1f}", f"{seconds / 60:,.1f}"
        lines.append((holding.profile, holding.method, *figures))
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines if stored.sizes else ():
        print(
            *(f"{text:{side}{width}}" for text, side, width in zip(line, "<<>>>", widths, strict=True)),
            sep="  ",
        )
    print(f".cells/ holds {_amount(stored, set(stored.sizes))}.")


@cache.command()
def drop(
    method: Annotated[str, typer.Option(metavar="NAME", help="A method, a variant or a sweep.")],
    dry_run: DryRun = False,
) -> None:
    """Remove a method's results from every profile, so that the next `dvc repro` computes them again."""
    stored = _open()
    keys = stored.of_method(method)
    if keys and not dry_run:
        stored.store.drop(keys)
    print(f"{'Would remove' if dry_run else 'Removed'} {_amount(stored, keys)} of {method}.")


@cache.command()
def prune(dry_run: DryRun = False) -> None:
    """Remove the results that no profile in params.yaml needs, such as those of earlier settings."""
    stored = _open()
    keys = stored.unused()
    if not dry_run:
        stored.store.remove(keys)
    print(f"{'Would remove' if dry_run else 'Removed'} {_amount(stored, keys)} that no profile needs.")
