"""The model folder: a JSON manifest, a vocabulary and safetensors weights."""

import hashlib
import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np
import safetensors.numpy

from tagmill.model.config import Task, WindowConfig, weight_shapes
from tagmill.model.errors import InputError
from tagmill.model.text.tokenizer import TOKENIZER_VERSION
from tagmill.model.typed import parse_as

FORMAT_VERSION = 1
MANIFEST, VOCABULARY, WEIGHTS = "manifest.json", "vocabulary.txt", "weights.safetensors"
BUNDLED_TAGGER = Path(__file__).parent / "bundled" / "tagger"


@dataclass(frozen=True, kw_only=True)
class TrainingData:
    use: str  # a task, or "vectors"
    file: str
    terms: str


@dataclass(frozen=True, kw_only=True)
class Score:
    task: str
    split: str
    file: str
    figures: dict[str, float]


@dataclass(frozen=True, kw_only=True)
class Manifest:
    format_version: int = FORMAT_VERSION
    tokenizer_version: int = TOKENIZER_VERSION
    name: str
    network: WindowConfig
    tasks: dict[str, Task]
    training_data: list[TrainingData] = field(default_factory=list)
    scores: list[Score] = field(default_factory=list)
    sha256: dict[str, str] = field(default_factory=dict)

    @property
    def hash(self) -> str:
        """Identify all that decides the model's output, and nothing else."""
        described = asdict(self)
        deciding = [described[key] for key in ("network", "tasks", "sha256")]
        return hashlib.sha256(json.dumps(deciding).encode()).hexdigest()


@dataclass(frozen=True)
class Model:
    manifest: Manifest
    vocabulary: list[str]
    weights: dict[str, np.ndarray]  # float16


def save_model(model: Model, folder: Path) -> None:
    """Write each file under a temporary name, then publish them, the manifest last."""
    files = {
        VOCABULARY: "".join(word + "\n" for word in model.vocabulary).encode(),
        WEIGHTS: safetensors.numpy.save(model.weights),
    }
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    manifest = asdict(replace(model.manifest, sha256=hashes))
    files[MANIFEST] = (json.dumps(manifest, indent=2, ensure_ascii=False) + "\n").encode()
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / f"_{name}").write_bytes(content)
    for name in files:
        (folder / f"_{name}").replace(folder / name)


def read_manifest(folder: Path) -> Manifest:
    """Read the manifest, and check that the folder's other files are the ones it describes."""
    return _read_folder(folder)[0]


def load_model(folder: Path) -> Model:
    """Read a model folder, strictly."""
    manifest, files = _read_folder(folder)
    return Model(manifest, _vocabulary(files), safetensors.numpy.load(files[WEIGHTS]))


def _read_folder(folder: Path) -> tuple[Manifest, dict[str, bytes]]:
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder}: no {MANIFEST} there. Name a folder that `tagmill train` wrote.")
    try:
        manifest = _parse_manifest(folder)
        files = {name: (folder / name).read_bytes() for name in (VOCABULARY, WEIGHTS)}
        for name, content in files.items():
            if hashlib.sha256(content).hexdigest() != manifest.sha256.get(name):
                raise ValueError(f"{name} does not match its hash in {MANIFEST}")
        stored = {name: tuple(tensor["shape"]) for name, tensor in safetensors.deserialize(files[WEIGHTS])}
        if stored != weight_shapes(manifest.network, manifest.tasks, files[VOCABULARY].count(b"\n")):
            raise ValueError(f"{WEIGHTS} does not hold the network that {MANIFEST} describes")
    except (OSError, ValueError, safetensors.SafetensorError) as error:
        cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) else error
        raise InputError(f"{folder}: damaged model ({cause}). Copy or train it again.") from None
    return manifest, files


def _parse_manifest(folder: Path) -> Manifest:
    try:
        described = json.loads((folder / MANIFEST).read_bytes())
        version = described.get("format_version") if isinstance(described, dict) else None
        if version != FORMAT_VERSION:
            if isinstance(version, int) and version > FORMAT_VERSION:
                raise InputError(
                    f"{folder}: model format {version} is newer than this tagmill reads "
                    f"({FORMAT_VERSION}). Upgrade tagmill."
                )
            raise ValueError("no format_version")
        return parse_as(Manifest, described)
    except ValueError as error:
        raise ValueError(f"{MANIFEST}: {error}") from None


def _vocabulary(files: dict[str, bytes]) -> list[str]:
    return files[VOCABULARY].decode().split("\n")[:-1]
