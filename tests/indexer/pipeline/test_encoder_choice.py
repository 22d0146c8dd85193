"""The harness's site was built with DINOv2. These tests open it without `NEARWEAR_ENCODER`."""

import pickle

import pytest

from indexer.pipeline.build import build_index
from indexer.pipeline.encoder_choice import get_site_encoder
from models.errors import ModelError
from models.inference.checkpoints import DINOV2_MODEL, SIGLIP_MODEL
from search.settings import Settings
from search.site import Site
from webapp.services.backup import create_backup, restore_backup


@pytest.fixture
def site(indexed_harness, tmp_path):
    create_backup(indexed_harness.site, tmp_path / "backup.zip")
    restored_site = Site(Settings(home=tmp_path / "home"))
    restore_backup(restored_site, tmp_path / "backup.zip")
    return restored_site


def test_restored_site_keeps_its_encoder_in_a_worker_and_analyses_nothing(site):
    assert site.paths.encoder_file.exists()
    worker_site = Site(pickle.loads(pickle.dumps(site.settings)))
    assert build_index(worker_site).analysed_count == 0


@pytest.mark.parametrize("lost_files", [["index_file"], ["encoder_file"], ["index_file", "encoder_file"]])
def test_encoder_is_found_in_whatever_remains(site, lost_files):
    for name in lost_files:
        getattr(site.paths, name).write_bytes(b"")
    assert get_site_encoder(site) == DINOV2_MODEL


def test_setting_overrides_the_saved_encoder_even_with_the_default(site):
    assert get_site_encoder(Site(Settings(home=site.paths.home, encoder=SIGLIP_MODEL))) == SIGLIP_MODEL


def test_unusable_encoder_is_not_saved(site, tmp_path):
    with pytest.raises(ModelError):
        build_index(Site(Settings(home=site.paths.home, encoder=str(tmp_path))))
    assert get_site_encoder(site) == DINOV2_MODEL


def test_missing_site_gets_the_default_and_is_not_created(tmp_path):
    assert get_site_encoder(Site(Settings(home=tmp_path / "home"))) == SIGLIP_MODEL
    assert not any(tmp_path.iterdir())
