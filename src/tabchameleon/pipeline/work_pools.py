"""Batches as runs of the `cells` deployments, on workers that share this folder."""

import time
from collections.abc import Iterator, Sequence
from typing import Any, cast

from prefect.client.orchestration import get_client
from prefect.client.schemas.objects import FlowRun, WorkerStatus
from prefect.deployments import run_deployment
from prefect.exceptions import ObjectNotFound
from prefect.states import Cancelled, Cancelling

from tabchameleon.errors import InputError
from tabchameleon.pipeline.local import Local
from tabchameleon.pipeline.placement import Patience, tag
from tabchameleon.study.runner import Batch, Failures, StudyError
from tabchameleon.study.workspace import Workspace


class WorkPools:
    """A batch goes to the pool that its tag names, if that is one of `pools`, and otherwise runs here."""

    def __init__(self, pools: set[str], workspace: Workspace, local: Local) -> None:
        self.pools, self.workspace, self.local = pools, workspace, local

    @property
    def batch_seconds(self) -> float:
        """A flow run takes seconds to start. Without a GPU, the pool `gpu` gets no work."""
        sent = "cpu" in self.pools or self.workspace.index("download")["device"] != "cpu"
        return 300.0 if sent else self.local.batch_seconds

    def device(self, wanted: str) -> str:
        if "gpu" not in self.pools:
            return self.local.device(wanted)
        (run,) = _finished([_start("device", "gpu", "find the device", {"wanted": wanted})])
        assert run.state is not None
        if not run.state.is_completed():
            raise StudyError(_complaint(run))
        return str(run.state.message)

    def run(self, batches: Sequence[Batch]) -> Iterator[tuple[Batch, Failures]]:
        sent = {}
        runs = []
        for batch in batches:
            if tag(batch) in self.pools:
                parameters = {"profile": self.workspace.name, "keys": [unit.key for unit in batch.units]}
                runs.append(_start("cells", tag(batch), batch.title, parameters))
                sent[runs[-1].id] = batch
        yield from self.local.run([batch for batch in batches if tag(batch) not in self.pools])
        for run in _finished(runs):
            # A failed child does not raise, and may have finished some units: the store knows which.
            lost = [unit for unit in sent[run.id].units if self.workspace.store.find(unit.key) is None]
            yield sent[run.id], Batch(tuple(lost)).failed(_complaint(run))


def _start(flow: str, pool: str, name: str, parameters: dict[str, Any]) -> FlowRun:
    try:
        run = run_deployment(f"{flow}/{pool}", parameters=parameters, flow_run_name=name, timeout=0)
    except ObjectNotFound:
        raise InputError(
            f"The Prefect server has no deployment {flow}/{pool}. Start one with `make serve` and set "
            "PREFECT_API_URL, or unset CHAMELEON_POOLS."
        ) from None
    return cast(FlowRun, run)


def _finished(runs: Sequence[FlowRun]) -> Iterator[FlowRun]:
    """The runs as they end. If we give up, the rest are cancelled, or a later worker would start them."""
    waiting = {
        run.id: Patience(
            f"The work pool {run.work_pool_name!r} has had no worker online for the run {run.name!r}",
            f"Start one with `prefect worker start --pool {run.work_pool_name}`.",
        )
        for run in runs
    }
    with get_client(sync_client=True) as client:
        try:
            while waiting:
                time.sleep(1)
                pools = {str(run.work_pool_name) for run in runs}
                workers = {pool: client.read_workers_for_work_pool(pool) for pool in pools}
                for run in map(client.read_flow_run, list(waiting)):
                    if run.state is not None and run.state.is_final():
                        del waiting[run.id]
                        yield run
                        continue
                    online = {
                        w.name for w in workers[str(run.work_pool_name)] if w.status == WorkerStatus.ONLINE
                    }
                    taken_by = run.labels.get("prefect.worker.name")
                    waiting[run.id].check(taken_by in online if taken_by else bool(online))
        finally:
            for run_id in waiting:
                # A worker stops a run that is Cancelling. One that no worker has would stay so for ever.
                state = client.read_flow_run(run_id).state
                ending = Cancelling if state and (state.is_running() or state.is_pending()) else Cancelled
                client.set_flow_run_state(run_id, ending(message="Its parent gave up."), force=True)


def _complaint(run: FlowRun) -> str:
    message = run.state.message if run.state and run.state.message else "no result is in this folder's .cells"
    return f"The run {run.name!r} on the work pool {run.work_pool_name!r} ended {run.state_name}: {message}"
