import json

from indexer.evaluation.evaluator import Evaluator
from indexer.evaluation.report import write_report
from indexer.pipeline.build import build_index
from tests.support.image_host import truncate_stored_image
from tests.support.images import render_product_image, render_query_photo


def parse_results_by_method(process):
    return {result["method"]: result for result in map(json.loads, process.stdout.splitlines())}


def test_query_directory_is_evaluated_and_report_lists_hits_and_misses(indexed_harness, tmp_path):
    (tmp_path / "green-tee").mkdir()
    (tmp_path / "green-tee" / "<b>&.jpg").write_bytes(render_query_photo("green-tee"))
    (tmp_path / "Red-Dress.jpg").write_bytes(render_query_photo("red-dress"))
    (tmp_path / "pink-skirt.jpg").write_bytes(render_query_photo("brown-shoes"))
    (tmp_path / "holiday.jpg").write_bytes(render_query_photo("red-dress"))
    (tmp_path / "blue-dress.jpg").write_bytes(b"")
    original_index = indexed_harness.site.paths.index_file.read_bytes()

    process = indexed_harness.run_command("evaluate", tmp_path, "--json", "--page", "report.html")

    results = parse_results_by_method(process)
    assert results.keys() == {"fused", "words"}
    assert [results["fused"]["recall"][k] for k in ("1", "20")] == [2 / 3, 1]
    assert "holiday.jpg: Its name is no product's id" in process.stderr
    assert "blue-dress.jpg: The file is empty" in process.stderr
    report = (indexed_harness.directory / "report.html").read_text()
    assert all(text in report for text in ("Misses: 1", "Hits: 2", "&lt;b&gt;&amp;.jpg", 'class="relevant"'))
    assert indexed_harness.site.paths.index_file.read_bytes() == original_index


def test_additional_images_are_held_out_as_queries_without_query_directory(harness):
    rows = [{"id": name, "image": render_product_image(name)} for name in ("red-dress", "green-tee", "beige-coat")]
    harness.import_products(*rows)
    assert "additional_image_link" in harness.run_command("evaluate").stderr

    # The coat's additional image shows another garment, so it would be a hit only if it stayed in the index.
    for row, name in zip(rows, ("red-dress", "green-tee", "blue-dress"), strict=True):
        row["additional_image_link"] = harness.write_image(render_query_photo(name))
    harness.import_products(*rows)
    build_index(harness.site)

    result = parse_results_by_method(harness.run_command("evaluate", "--json"))["fused"]
    assert (result["queries"], result["recall"]["1"]) == (3, 2 / 3)


def test_product_with_unreadable_image_is_reported_and_counts_as_miss(harness):
    tee_image = render_product_image("green-tee")
    harness.import_products(
        {"id": "dress", "image": render_product_image("red-dress")}, {"id": "tee", "image": tee_image}
    )
    truncate_stored_image(harness.site, tee_image)
    evaluator = Evaluator(harness.site, harness.write_file("queries/tee.jpg", render_query_photo("green-tee")).parent)
    report_path = harness.directory / "report.html"

    write_report(evaluator, list(evaluator.evaluate_encoder(harness.site.settings.encoder)), report_path)

    assert "Misses: 1" in report_path.read_text()
    assert list(evaluator.skipped) == ["an image of tee"]
