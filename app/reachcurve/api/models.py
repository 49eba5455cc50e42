"""/models"""

from fastapi import Response

from reachcurve.api import guards
from reachcurve.api.context import DEFAULT_PAGE, Cursor, Dataset, DoomedVersion, Limit, Use, VersionPath
from reachcurve.schemas.fields import DEFAULT_DATASET
from reachcurve.schemas.training import ModelOut, ModelPage
from reachcurve.service import versions

router = guards.router("Models")

_BINARY = "application/octet-stream"


@router.get("/models")
def list_models(
    use: Use, dataset: Dataset = DEFAULT_DATASET, cursor: Cursor = None, limit: Limit = DEFAULT_PAGE
) -> ModelPage:
    """Newest first."""
    page = versions.list_models(use.database, dataset, cursor, limit)
    use.registry.forget(dataset)
    return page


@router.get("/models/{version}")
def get_model(use: Use, version: VersionPath, dataset: Dataset = DEFAULT_DATASET) -> ModelOut:
    """Its settings, the data that it used, what was chosen, and how the fit converged."""
    model = versions.get_model(use.database, dataset, version)
    use.registry.forget(dataset)
    return model


@router.post("/models/{version}/promote")
def promote_model(use: Use, version: VersionPath, dataset: Dataset = DEFAULT_DATASET) -> ModelOut:
    """Serve this version by default. To roll back, promote an earlier one."""
    model = versions.promote(use.database, dataset, version)
    use.registry.forget(dataset)
    return model


@router.get("/models/{version}/weights", response_class=Response, responses={200: {"content": {_BINARY: {}}}})
@guards.heavy
def download_weights(use: Use, version: VersionPath, dataset: Dataset = DEFAULT_DATASET) -> Response:
    """An .npz file with no pickle, for `reachcurve.load_model` or `numpy.load`."""
    headers = {"Content-Disposition": f'attachment; filename="reachcurve-model-{version}.npz"'}
    return Response(versions.get_weights(use.database, dataset, version), headers=headers, media_type=_BINARY)


@router.delete("/models/{version}", status_code=204)
def delete_model(use: Use, version: DoomedVersion, dataset: Dataset = DEFAULT_DATASET) -> None:
    """Delete a version for good. Its number is never used again. The promoted version is a 409."""
    versions.delete(use.database, dataset, version)
    use.registry.evict(dataset, version)
