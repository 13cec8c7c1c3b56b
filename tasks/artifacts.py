"""A run has one artifact of each key, however often it is resumed."""

from contextlib import suppress
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import ArtifactCreate, ArtifactUpdate
from prefect.client.schemas.filters import ArtifactFilter
from prefect.client.schemas.objects import FlowRun
from prefect.exceptions import ObjectNotFound

from playhead.core.errors import PlayheadError
from playhead.deployments.api import prefect_api, retry_api
from playhead.tasks.markdown import plain


def leave_page(run: FlowRun, key: str, headline: str, body: str) -> None:
    page = ArtifactCreate(
        type="markdown",
        key=key,
        description=plain(headline),
        data=f"**{plain(headline)}**\n\n{body}",
        flow_run_id=run.id,
    )
    retry_api(lambda client: _put(client, page))


class ProgressBar:
    """A progress artifact. An update that Prefect does not take is dropped."""

    def __init__(self, run: FlowRun) -> None:
        self._run = run
        self._id: UUID | None = None

    def show(self, share: float, text: str) -> None:
        bar = ArtifactCreate(
            type="progress",
            key="progress",
            data=round(100 * min(share, 1.0), 1),
            description=plain(text),
            flow_run_id=self._run.id,
        )
        with suppress(PlayheadError, ObjectNotFound), prefect_api() as client:
            self._id = _put(client, bar, self._id)


def _put(client: SyncPrefectClient, artifact: ArtifactCreate, known: UUID | None = None) -> UUID:
    if known is None:
        same = {"key": {"any_": [artifact.key]}, "flow_run_id": {"any_": [artifact.flow_run_id]}}
        found = client.read_artifacts(artifact_filter=ArtifactFilter.model_validate(same), limit=1)
        if not found:
            return client.create_artifact(artifact).id
        known = found[0].id
    changes = ArtifactUpdate(data=artifact.data, description=artifact.description)
    client.update_artifact(known, changes)
    return known
