"""Autocompletion of town names."""

from pydantic import BaseModel, Field

from search.geo import towns
from search.schemas import TownResponse
from webapp.api.blueprints import NO_STORE_HEADERS, SHOPPER_POLICY, ApiBlueprint
from webapp.context import get_context, get_database

blueprint = ApiBlueprint("towns", "Search", SHOPPER_POLICY)


class TownsRequest(BaseModel):
    name: str = Field("", description="A town's name or its prefix, optionally with a country or state after a comma.")


class TownsResponse(BaseModel):
    towns: list[TownResponse] = Field(description="The best match first.")


@blueprint.post("/towns")
@blueprint.input(TownsRequest, location="form", arg_name="body")
@blueprint.output(TownsResponse)
def suggest_towns(body: TownsRequest) -> tuple[TownsResponse, dict[str, str]]:
    """List the towns that match a name, from an offline gazetteer"""
    suggestions = towns.suggest_towns(get_database(), get_context().gazetteer, body.name)
    return TownsResponse(towns=[TownResponse.from_town(town) for town in suggestions]), NO_STORE_HEADERS
