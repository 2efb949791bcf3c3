"""The model on disk: plain arrays, a list of terms, and a manifest that holds their hashes."""

import hashlib
import io
import json
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError

from sitesieve_model.curve import Point
from sitesieve_model.errors import InputError
from sitesieve_model.gate import Forest
from sitesieve_model.scorer import Scorer

FORMAT = 1
MANIFEST = "manifest.json"
_TERMS = "terms.txt"


class ModelError(InputError):
    """A model folder that is missing, damaged or of another format."""


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    format: int = FORMAT
    categories: tuple[str, ...] = Field(min_length=2)
    threshold: float = Field(ge=0, le=1)
    """The model's own operating point."""
    coverage: float
    accuracy: float | None
    """With `coverage`, what that point gave on held-out training sites."""
    training: dict[str, JsonValue] = {}
    """The settings and the counts of examples, for the record."""
    hashes: dict[str, str] = {}
    curve: tuple[Point, ...] = Field(min_length=1)


def pack(manifest: Manifest, scorer: Scorer, forest: Forest) -> dict[str, bytes]:
    """A model's files by name. The same model always gives the same bytes."""
    files = {_TERMS: "\n".join(scorer.terms).encode()}
    for part in (scorer, forest):
        for name, file in _array_files(type(part)).items():
            np.save(buffer := io.BytesIO(), getattr(part, name), allow_pickle=False)
            files[file] = buffer.getvalue()
    hashes = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    sealed = manifest.model_copy(update={"hashes": hashes})
    return files | {MANIFEST: sealed.model_dump_json(indent=1).encode() + b"\n"}


def unpack(files: Mapping[str, bytes]) -> tuple[Manifest, Scorer, Forest]:
    def arrays(kind: type) -> dict[str, Any]:
        return {
            name: np.load(io.BytesIO(files[file]), allow_pickle=False)
            for name, file in _array_files(kind).items()
        }

    scorer = Scorer(terms=files[_TERMS].decode().split("\n"), **arrays(Scorer))
    return _manifest(files[MANIFEST]), scorer, Forest(**arrays(Forest))


def read_files(folder: Path) -> dict[str, bytes]:
    """A folder's files, checked against its manifest."""
    path = folder / MANIFEST
    if not path.is_file():
        raise ModelError(f"{folder}: not a model folder: it has no {MANIFEST}")
    try:
        files = {MANIFEST: path.read_bytes()}
        hashes = _manifest(files[MANIFEST]).hashes
        for name in (_TERMS, *_array_files(Scorer).values(), *_array_files(Forest).values()):
            path = folder / name
            files[name] = path.read_bytes()
            if hashlib.sha256(files[name]).hexdigest() != hashes.get(name):
                raise ValueError("it does not match its hash in the manifest")
    except (OSError, ValueError) as error:
        raise ModelError(f"{path}: {_cause(error)}; restore the model or train it again") from None
    return files


def _manifest(data: bytes) -> Manifest:
    record = json.loads(data)
    if isinstance(record, dict) and (found := record.get("format")) != FORMAT:
        raise ValueError(f"the model has format {found}, and this release reads format {FORMAT}")
    return Manifest.model_validate(record)


def _cause(error: OSError | ValueError) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    return str(getattr(error, "strerror", None) or error)


def _array_files(kind: type) -> dict[str, str]:
    names = (field.name for field in fields(kind) if field.init and field.name != "terms")
    return {name: f"{kind.__name__.lower()}-{name}.npy" for name in names}
