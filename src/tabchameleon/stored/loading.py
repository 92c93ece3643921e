"""What predicting needs of a model's file, in any format."""

from tabchameleon.records import Record
from tabchameleon.stored import files, v1, v2
from tabchameleon.stored.declared import from_plain
from tabchameleon.stored.drift import Bins, Drift
from tabchameleon.stored.scorer import Scorer


def scorer_from(record: Record) -> Scorer:
    with files.opening("model", record) as version:
        content = files.unpack(record, "operators")
        if version < 3:
            return v1.scorer(content) if version == 1 else v2.scorer(content)
        return from_plain(Scorer, content)


def load_scorer(path: files.FilePath) -> tuple[Scorer, Drift]:
    """With a watch for drift, which finds none if the file does not tell how its columns were distributed."""

    def build(record: Record) -> tuple[Scorer, Drift]:
        scorer = scorer_from(record)
        with files.opening("model", record):
            bins = [from_plain(Bins, summary) for summary in summaries_in(record)]
        return scorer, Drift(scorer.encoder.features, bins)

    return files.read("model", path, build)


def summaries_in(record: Record) -> list[files.Json]:
    """Of the columns that the model uses. A model of format 1, or an exported one, has none."""
    if not files.has_part(record, "site"):
        return []
    return list(files.unpack(record, "site").get("summaries", []))
