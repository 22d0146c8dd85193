"""The health check."""

from pydantic import BaseModel, Field

from search.catalogue.database import get_catalogue_version
from search.errors import NotReadyError
from webapp.api.blueprints import ApiBlueprint
from webapp.context import get_context
from webapp.middleware.policy import RoutePolicy

MODEL_LOADING_TIMEOUT_SECONDS = 5
"""Enough to load exported models, so that a new index doesn't fail a check."""

blueprint = ApiBlueprint("health", "Search", RoutePolicy(compress=True, log_successes=False), url_prefix=None)


class HealthResponse(BaseModel):
    status: str = "ok"
    has_index: bool
    preparing: list[str] = Field(
        description="Which of `image_models`, `towns` and `text_model` are being prepared. Requests that need one wait."
    )


@blueprint.get("/healthz", error_responses={503: "The index, the database, a model or the town list can't be used"})
@blueprint.output(HealthResponse)
def check_health() -> HealthResponse:
    """Check that the server can serve requests

    A new site, which has no index yet, is healthy. A site whose index, models or town list can't be loaded is not.
    Nor is a server that is still exporting its image models, since photo searches would wait for them.
    """
    context = get_context()
    has_index = context.site.paths.index_file.exists()
    if has_index:
        context.engine.warm_up()
    else:
        with context.site.database.read_transaction() as session:
            get_catalogue_version(session)
    if not context.preparer.wait_for_image_models(MODEL_LOADING_TIMEOUT_SECONDS):
        raise NotReadyError("The image models are being prepared. Try again in a minute.")
    if error := context.preparer.find_error():
        # A new instance, because raising the stored one would lengthen its traceback at every check.
        raise NotReadyError(str(error), code=error.code)
    return HealthResponse(has_index=has_index, preparing=list(map(str, context.preparer.list_pending_resources())))
