"""Runs the garment analyser on image files and synthetic renders."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from indexer.demo.synthetic.designs import GarmentDesign
from indexer.demo.synthetic.rendering import render_studio_image
from models.analysis import Analysis, AnalysisInput
from models.decoding import decode_image
from models.garment import Garment
from models.parallel import map_in_threads
from models.pipeline import GarmentAnalyser


def analyse_image_files(analyser: GarmentAnalyser, image_paths: Sequence[Path]) -> list[Garment]:
    """Return the garment that a search would select in each image. The images are analysed in parallel."""

    def analyse_file(path: Path) -> Garment:
        (analysis,) = analyser.analyse_images([AnalysisInput(decode_image(path.read_bytes()))])
        return analysis.selected_garment

    return list(map_in_threads(analyse_file, image_paths))


def analyse_designs(analyser: GarmentAnalyser, designs: Sequence[GarmentDesign]) -> list[Analysis]:
    """Render each design as a studio image and analyse it."""
    return analyser.analyse_images([AnalysisInput(np.asarray(render_studio_image(design))) for design in designs])
