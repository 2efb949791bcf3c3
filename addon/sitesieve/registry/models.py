"""Which model an installation uses, and which others it has.

The store holds each model. The folders in `home.models` are this machine's copies of them.
"""

import io
import re
import shutil
import zipfile
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from sitesieve.files.locks import locked
from sitesieve.home import Home
from sitesieve.store import models
from sitesieve.store.database import Db, Store
from sitesieve_model.folder import FORMAT, MANIFEST, ModelManifest, read_manifest
from sitesieve_model.model import SHIPPED, Model, ModelError

_ID = re.compile(r"[0-9a-f]{12}")
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError)


@dataclass(frozen=True)
class CatalogueEntry:
    id: str
    added_at: float | None
    """None for the shipped model."""
    note: str
    in_use: bool
    manifest: ModelManifest | None
    """None if the model is damaged, or of a format that this release does not read."""

    @property
    def name(self) -> str:
        """What `sitesieve model use` takes."""
        return models.SHIPPED if self.added_at is None else self.id


def model_in_use(home: Home, store: Store) -> Model:
    with store.read() as db:
        name = models.in_use(db)
    return model_named(home, store, name)


def model_named(home: Home, store: Store, name: str) -> Model:
    """A stored model by its id, or the shipped one. A missing or damaged copy is made afresh."""
    if name == models.SHIPPED:
        return _load(SHIPPED)
    folder = home.models / name
    with suppress(ModelError):
        return _load(folder)
    home.models.mkdir(exist_ok=True)
    with locked(home.models / ".lock"):
        with suppress(ModelError):  # another worker may have held the lock to do the same
            return _load(folder)
        with store.read() as db:
            data, kept = models.archive(db, name), {row.id for row in models.stored(db)}
        for old in home.models.iterdir():
            if _ID.fullmatch(old.name) and old.name not in kept - {name}:
                shutil.rmtree(old)
        try:
            # Half a copy, as a crash would leave, fails its hashes and is replaced.
            zipfile.ZipFile(io.BytesIO(data or b"")).extractall(folder)
            return _load(folder)
        except (*_DAMAGE, ModelError) as error:
            cause = str(error) if isinstance(error, ModelError) else "it is missing or damaged"
            raise ModelError(
                f"{store.name}: model {name}: {cause}\n"
                "To use another, run `sitesieve model rollback` or `sitesieve model use shipped`."
            ) from None


def catalogue(home: Home, store: Store) -> list[CatalogueEntry]:
    """Every model, newest first and the shipped one last. Each manifest is read only once."""
    with store.read() as db:
        current = models.in_use(db)
        found = [
            CatalogueEntry(
                row.id, row.added_at, row.note, row.id == current, manifest_of(db, row.id)
            )
            for row in models.stored(db)
        ]
    shipped_id, manifest = shipped()
    return [
        *found,
        CatalogueEntry(shipped_id, None, "shipped", current == models.SHIPPED, manifest),
    ]


@cache
def shipped() -> tuple[str, ModelManifest]:
    manifest = read_manifest(SHIPPED)
    return manifest.model_id(), manifest


def manifest_of(db: Db, name: str) -> ModelManifest | None:
    if name not in _manifests:
        with suppress(*_DAMAGE):
            archive = zipfile.ZipFile(io.BytesIO(models.archive(db, name) or b""))
            manifest = ModelManifest.model_validate_json(archive.read(MANIFEST))
            if manifest.format == FORMAT:
                _manifests[name] = manifest
    return _manifests.get(name)


def to_archive(files: Mapping[str, bytes]) -> bytes:
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as out:
        for name, content in files.items():
            out.writestr(name, content)
    return data.getvalue()


# An id is a hash of the manifest, so an entry never goes stale.
_manifests: dict[str, ModelManifest] = {}


# Workers are forked after the first load, and so share its memory.
@lru_cache(maxsize=1)
def _load(folder: Path) -> Model:
    return Model.load(folder)
