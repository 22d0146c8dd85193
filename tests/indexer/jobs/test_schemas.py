"""The JSON keys of `job.summary` and `job.mapping`, which existing databases contain."""

from indexer.jobs.schemas import ImportSummaryResponse, JobMapping

STORED_SUMMARY = {
    "added": 1,
    "updated": 2,
    "unchanged": 3,
    "withdrawn": 4,
    "refused": 5,
    "noted": 6,
    "refusals": [{"where": "line 4", "reason": "It has no title."}],
    "notes": [],
    "examples": ["A · Dress"],
}
STORED_MAPPING = {
    "understood": {"format": "stores", "columns": {"name": ""}, "required": [["name"]], "headers": {"Laden": ["Quay"]}},
    "unplaced": ["Depot"],
    "chosen": {"columns": {"name": "Laden"}, "locations": {"Shop": "1"}},
}


def test_stored_summary_round_trips_with_same_keys():
    summary = ImportSummaryResponse.model_validate(STORED_SUMMARY)
    assert (summary.rejected_count, summary.rejected_rows[0].location) == (5, "line 4")
    assert summary.model_dump() == STORED_SUMMARY


def test_stored_mapping_round_trips_with_same_keys():
    mapping = JobMapping.model_validate(STORED_MAPPING)
    assert (mapping.unmatched_locations, mapping.overrides.locations) == (["Depot"], {"Shop": "1"})
    assert mapping.model_dump(exclude_unset=True) == STORED_MAPPING
