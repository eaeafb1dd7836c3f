"""Tensors and a JSON header in one safetensors file, with a checksum. Loading runs no code."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
import xxhash
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from graph_ner.errors import GraphNerError
from graph_ner.utils.files import write_atomically


def save_tensors(path: Path, tensors: Mapping[str, Tensor], header: Mapping[str, Any]) -> None:
    """Write `tensors` and the JSON-serialisable `header` to `path`, atomically."""
    cpu_tensors = {
        name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()
    }
    text = json.dumps(header)
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(
            save(cpu_tensors, {"note": text, "checksum": _compute_checksum(cpu_tensors, text)})
        )


def load_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """Return the tensors and header of `path`. Raise `GraphNerError` if it is damaged."""
    try:
        with safe_open(path, framework="pt") as file:
            metadata, names = file.metadata() or {}, file.keys()
            tensors = {name: file.get_tensor(name) for name in names}
    except (SafetensorError, OSError) as error:
        raise GraphNerError(f"{path} is missing or damaged: {error}") from None
    if metadata.get("checksum") != _compute_checksum(tensors, metadata.get("note", "")):
        raise GraphNerError(f"{path} is damaged: its checksum does not match")
    return tensors, json.loads(metadata["note"])


def _compute_checksum(tensors: Mapping[str, Tensor], header: str) -> str:
    state = xxhash.xxh3_128(header.encode())
    for name in sorted(tensors):
        state.update(name.encode())
        state.update(tensors[name].reshape(-1).view(torch.uint8).numpy().data)
    return state.hexdigest()
