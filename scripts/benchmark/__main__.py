"""Run the speed benchmarks, and print Nearwear's times with their ratios to the baselines'.

The `scale` benchmark requires the `peers` extra.
"""

from pathlib import Path

import click

from scripts.support.options import data_directory_argument, work_directory_option

BENCHMARK_NAMES = ("stock-import", "storefront", "end-to-end", "segmentation", "scale")


@click.command(help=__doc__)
@data_directory_argument
@work_directory_option
@click.option(
    "--only",
    "benchmark_names",
    type=click.Choice(BENCHMARK_NAMES),
    multiple=True,
    default=BENCHMARK_NAMES,
    help="Run only this benchmark. Repeatable.",
)
@click.option(
    "--images",
    "image_counts",
    type=click.IntRange(10_000),
    multiple=True,
    default=(10_000, 100_000, 1_000_000),
    show_default=True,
    help="Catalogue size for the `scale` benchmark. Repeatable.",
)
def main(
    data_directory: Path, work_directory: Path, benchmark_names: tuple[str, ...], image_counts: tuple[int, ...]
) -> None:
    # Each benchmark is imported just before it runs, because a child's peak RSS starts at this process's RSS.
    if "stock-import" in benchmark_names:
        from scripts.benchmark.stock_import import benchmark_stock_import

        benchmark_stock_import()
    if "storefront" in benchmark_names:
        from scripts.benchmark.storefront import benchmark_storefront

        benchmark_storefront()
    if "end-to-end" in benchmark_names:
        from scripts.benchmark.end_to_end import benchmark_end_to_end

        benchmark_end_to_end(data_directory)
    if "segmentation" in benchmark_names:
        from scripts.benchmark.segmentation_speed import benchmark_segmentation_speed

        benchmark_segmentation_speed(data_directory)
    if "scale" in benchmark_names:
        from scripts.benchmark.scale.suite import benchmark_at_scale

        for image_count in image_counts:
            benchmark_at_scale(data_directory, work_directory / str(image_count), image_count)


if __name__ == "__main__":
    main()
