"""A batch together with its inputs, for a worker that shares no file system with the driver."""

from tabchameleon.records import Record
from tabchameleon.study.runner import Batch, Failures, run_batch
from tabchameleon.study.store import Store


class Reply:
    def __init__(self, results: dict[str, bytes], failures: Failures) -> None:
        self.results, self.failures = results, failures

    def unpack(self, store: Store) -> Failures:
        failures = dict(self.failures)
        for key, content in self.results.items():
            try:
                store.write(key, Record.from_bytes(content))
            except OSError as error:
                failures[key] = str(error)
        return failures


class Parcel:
    def __init__(self, batch: Batch, store: Store) -> None:
        self.batch = batch
        keys = {need.key for unit in batch.units for need in unit.needs} - {u.key for u in batch.units}
        self.inputs = {key: store.read(key).to_bytes() for key in keys}

    def compute(self) -> Reply:
        results: dict[str, bytes] = {}

        def write(key: str, record: Record) -> None:
            results[key] = record.to_bytes()

        failures = run_batch(self.batch, lambda key: Record.from_bytes((self.inputs | results)[key]), write)
        return Reply(results, failures)
