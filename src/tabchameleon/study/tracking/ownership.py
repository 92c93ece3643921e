"""Which experiment is this workspace's. On a server that several share, each has experiments of its own."""

import json
import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Experiment, Run
from mlflow.exceptions import MlflowException

from tabchameleon.files import write_atomically
from tabchameleon.study.workspace import Workspace

IDENTITY = "tabchameleon.cell"
"""The tag by which a run is found again. Runs without it are the user's, and are left alone."""
OWNER = "tabchameleon.workspace"
ID_FILE = ".chameleon/local/workspace.json"
CLOCK_SLACK_SECONDS = 2


def search(client: MlflowClient, experiment_id: str) -> Iterator[Run]:
    page = client.search_runs([experiment_id])
    yield from page
    while page.token:
        page = client.search_runs([experiment_id], page_token=page.token)
        yield from page


def workspace_id(home: Path) -> str:
    """It stays with a folder that is moved. A clone gets another, and so does a copy beside its original."""
    noted = _noted(home)
    if noted.get("folder") == str(home):
        return noted["id"]
    is_copy = "folder" in noted and _noted(Path(noted["folder"])) == noted
    own = uuid.uuid4().hex if is_copy or not noted else noted["id"]
    write_atomically((home / ID_FILE).with_name(".gitignore"), "*\n")
    write_atomically(home / ID_FILE, json.dumps({"id": own, "folder": str(home)}))
    return own


def _noted(home: Path) -> dict[str, str]:
    with suppress(OSError, ValueError, KeyError, TypeError):
        content = json.loads((home / ID_FILE).read_bytes())
        return {key: str(content[key]) for key in ("id", "folder")}
    return {}


def in_own_database(client: MlflowClient, name: str, artifacts: str) -> str:
    """The experiment's id."""
    found = client.get_experiment_by_name(name)
    return _restored(client, found) if found else _create(client, name, artifacts, {})


def on_shared_server(client: MlflowClient, workspace: Workspace) -> str:
    """The experiment's id. It is named for the profile, and if that name is taken also for the workspace."""
    own = workspace_id(workspace.home)
    second_name = f"{workspace.name} ({own[:8]})"
    if found := client.get_experiment_by_name(second_name):
        return _restored(client, found)
    found = client.get_experiment_by_name(workspace.name)
    if found is None:
        with suppress(MlflowException):  # another workspace may have been quicker
            return _create(client, workspace.name, None, {OWNER: own})
    elif found.tags.get(OWNER) == own:
        return _restored(client, found)
    elif OWNER not in found.tags and found.lifecycle_stage == "active" and _is_ours(client, found, workspace):
        client.set_experiment_tag(found.experiment_id, OWNER, own)
        return str(found.experiment_id)
    return _create(client, second_name, None, {OWNER: own})


def _is_ours(client: MlflowClient, experiment: Experiment, workspace: Workspace) -> bool:
    """Earlier releases noted no owner. It is ours if it has no cells, or one that we had when it ended."""
    cells = [run for run in search(client, experiment.experiment_id) if IDENTITY in run.data.tags]
    for run in cells:
        key = run.data.tags[IDENTITY].partition(" ")[0]
        if key.replace("-", "_").isidentifier() and (record := workspace.store.find(key)):
            computed = record.meta.get("usage", {}).get("finished", 0)
            if computed <= (run.info.end_time or 0) / 1000 + CLOCK_SLACK_SECONDS:
                return True
    return not cells


def _create(client: MlflowClient, name: str, artifacts: str | None, tags: dict[str, str]) -> str:
    # Without this tag MLflow's page opens on its views for language models.
    return client.create_experiment(
        name, artifacts, {"mlflow.experimentKind": "custom_model_development"} | tags
    )


def _restored(client: MlflowClient, experiment: Experiment) -> str:
    if experiment.lifecycle_stage == "deleted":
        client.restore_experiment(experiment.experiment_id)
    return str(experiment.experiment_id)
