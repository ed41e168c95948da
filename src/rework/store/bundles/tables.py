"""data/tables/: the study's own unpacked bundle, which git keeps."""

import shutil

from rework.store import manifest as manifests
from rework.store.allowlist import BUNDLE_FORMAT
from rework.store.bundles.contents import CONTENTS, is_whole, tables_digest
from rework.store.bundles.export import seal, write_tables
from rework.store.bundles.pooling import adopt_tables
from rework.store.database import connect_to
from rework.store.manifest import Manifest
from rework.store.traces import traces_fingerprint
from rework.study import Study


def refresh_tables(study: Study) -> bool:
    """Bring data/tables/ up to date with the store. True if that changed it."""
    if _is_fresh(study, manifests.read_manifest(study)):
        return False
    with manifests.writing(study) as manifest:
        before = tables_digest(study)
        adopt_tables(study, manifest)
        write_tables_folder(study, manifest)
    return tables_digest(study) != before


def _state(study: Study, manifest: Manifest) -> str:
    """Changes with anything that the tables are made from."""
    logs = sorted((v.digest, v.contributor, v.log_id) for v in manifest.served())
    bundles = sorted(manifest.bundles.items())
    return manifest.mark((BUNDLE_FORMAT, logs, bundles, traces_fingerprint(study)))


def _is_fresh(study: Study, manifest: Manifest) -> bool:
    if not manifest.versions and not manifest.bundles:
        return True  # An empty study, or a clone, whose tables are all that it has.
    return (
        manifest.tables_made_from == _state(study, manifest)
        and manifest.tables == tables_digest(study)
        and is_whole(study.tables)
    )


def write_tables_folder(study: Study, manifest: Manifest) -> None:
    """Replace data/tables/, all of which the private store must hold, with the store's state."""
    draft, folder = manifests.scratch_folder(study) / "tables", study.tables
    draft.mkdir()
    with connect_to(study, manifest, shareable=True, traces=True) as connection:
        write_tables(study, connection, draft)
    digest = seal(draft, study.is_example).digest
    if digest != tables_digest(study) or not is_whole(folder):
        # Without its list a folder is no bundle, so no reader takes a mix of old and new for one.
        (folder / CONTENTS).unlink(missing_ok=True)
        folder.mkdir(exist_ok=True)
        for file in sorted(draft.iterdir(), key=lambda file: file.name == CONTENTS):
            shutil.move(file, folder / file.name)
    manifest.tables, manifest.tables_made_from = digest, _state(study, manifest)
    manifests.save_manifest(study, manifest)
