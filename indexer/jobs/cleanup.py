"""Garbage collection of unreferenced images and outdated analyses.

It is driven by database rows, so a server that is started on the wrong database deletes no files.
"""

from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import delete, exists, select

from search.catalogue.database import CacheScope, Database
from search.catalogue.tables import ColourwayImage, StoredGarment, StoredImage, StoredSegmentation
from search.site import Site


def delete_unreferenced_images(site: Site) -> bool:
    """Delete the images that no colourway references, with their files and analyses.

    Return False, having deleted nothing, if an import or a build is running, because it may be using one.
    """
    is_unreferenced = ~exists().where(ColourwayImage.image_hash == StoredImage.hash)
    with site.database.read_transaction() as session:
        if not session.scalar(select(StoredImage.hash).where(is_unreferenced).limit(1)):
            return True
    with (
        suppress(Timeout),
        FileLock(site.paths.build_lock, blocking=False),
        site.image_store.create_lock().write_lock(blocking=False),
        # No inventory changes, but this scope excludes concurrent writers that could reference an image.
        site.database.write_transaction(invalidates=CacheScope.CATALOGUE) as session,
    ):
        deletion = delete(StoredImage).where(is_unreferenced).returning(StoredImage.hash)
        for image_hash in session.connection().scalars(deletion).all():
            site.image_store.remove_image(image_hash)
        return True
    return False


def delete_outdated_analyses(database: Database, model_cache: Path) -> None:
    """Delete the analyses of earlier segmenter or feature versions. Call it once the index no longer uses them.

    Analyses by other encoders are kept, so that switching back to an encoder needs no re-analysis.
    """
    # Imported here to keep the model libraries out of the commands that only manage retailers.
    from models.inference.runtime import InferenceRuntime
    from models.pipeline import GarmentAnalyser

    # The fingerprint of an analyser without an encoder is a prefix of every current analyser's fingerprint.
    analyser = GarmentAnalyser(InferenceRuntime(model_cache))
    is_outdated_garment = ~StoredGarment.analyser_fingerprint.startswith(analyser.fingerprint, autoescape=True)
    with database.read_transaction() as session:
        if not session.scalar(select(StoredGarment.analyser_fingerprint).where(is_outdated_garment).limit(1)):
            return
    is_outdated_segmentation = StoredSegmentation.segmenter_fingerprint != analyser.segmenter.fingerprint
    with database.write_transaction(invalidates=CacheScope.NONE) as session:
        session.connection().execute(delete(StoredGarment).where(is_outdated_garment))
        session.connection().execute(delete(StoredSegmentation).where(is_outdated_segmentation))
