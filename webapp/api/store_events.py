"""Anonymous event counts for retailers' dashboards. Nothing about the shopper is stored."""

from typing import Literal

from pydantic import BaseModel, Field

from webapp.api.blueprints import ApiBlueprint
from webapp.context import get_context
from webapp.middleware.policy import DEFAULT_POLICY
from webapp.rate_limits import LimitedAction

blueprint = ApiBlueprint("store_events", "Counts", DEFAULT_POLICY)


class StoreEventRequest(BaseModel):
    event: Literal["opened", "navigated"]
    retailer: str = Field(max_length=300, description="As in a search result.")
    store_code: str = Field(max_length=500, description="As in one of its offers.")


@blueprint.post("/counts")
@blueprint.input(StoreEventRequest, arg_name="body")
@blueprint.output({}, status_code=204)
def record_store_event(body: StoreEventRequest) -> None:
    """Count that a shopper opened a store's product, or requested directions to the store"""
    context = get_context()
    context.rate_limiter.consume_quota(LimitedAction.STORE_EVENT)
    context.event_counter.record_event(body.event, body.retailer, body.store_code)
