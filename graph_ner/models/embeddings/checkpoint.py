"""Loads a Hugging Face checkpoint at a fixed commit, without the parts that encoding ignores."""

from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from graph_ner.errors import GraphNerError


class Checkpoint(NamedTuple):
    """A loaded Hugging Face checkpoint.

    Attributes:
        tokenizer: Its tokenizer.
        network: Its model in evaluation mode, without decoder and pooler.
        revision: The hub commit, or None for a local directory.
        missing_parameters: Names of the `network` parameters that were initialised at random.
    """

    tokenizer: Any
    network: Any
    revision: str | None
    missing_parameters: list[str]


class IdentityPooler(nn.Module):
    """Replaces a pooler. Some architectures call theirs without checking for None."""

    def forward(self, hidden_states: Tensor, *_args: Any, **_kwargs: Any) -> Tensor:
        return hidden_states


def load_checkpoint(
    name: str, revision: str | None, *, option: str, auto_class: str = "AutoModel"
) -> Checkpoint:
    """Load a tokenizer and a model from the same commit. No code of the checkpoint is run.

    Args:
        name: A hub repository or a local directory.
        revision: A branch, tag or commit; None for the default branch. Ignored for a directory.
        option: The flag and value that name the checkpoint, for error messages.
        auto_class: The class in `transformers` that selects the architecture.

    Raises:
        GraphNerError: transformers is not installed, or cannot load the checkpoint.
    """
    try:
        import transformers
    except ImportError:
        raise GraphNerError(
            f'{option.split()[0]} needs transformers. In the checkout: pip install ".[encoder]"'
        ) from None
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    is_local = Path(name).is_dir()
    try:
        commit = None if is_local else _resolve_commit(name, revision)
        options: dict[str, Any] = {"revision": commit, "trust_remote_code": False}
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            name, add_prefix_space=True, **options
        )
        model, loading_info = getattr(transformers, auto_class).from_pretrained(
            name, dtype=torch.float32, output_loading_info=True, **options
        )
    except Exception as error:  # each file format and architecture has its own exception types
        revision_option = f" --encoder-revision {revision}" if revision and not is_local else ""
        raise GraphNerError(f"{option}{revision_option}: {summarize_error(error)}") from error
    missing_ids = {
        id(parameter)
        for key, parameter in model.named_parameters()
        if key in loading_info["missing_keys"]
    }
    has_decoder = model.config.is_encoder_decoder and auto_class == "AutoModel"
    network = model.get_encoder() if has_decoder else model
    if getattr(network, "pooler", None) is not None:
        network.pooler = IdentityPooler()
    missing = [key for key, parameter in network.named_parameters() if id(parameter) in missing_ids]
    return Checkpoint(tokenizer, network, commit, missing)


def summarize_error(error: Exception) -> str:
    """Return the first line of the message of `error`, or its type if it has no message."""
    return str(error).strip().partition("\n")[0] or type(error).__name__


def _resolve_commit(name: str, revision: str | None) -> str:
    from transformers.utils import cached_file

    # The hub cache stores a file as snapshots/COMMIT/FILE, so this also works offline.
    return Path(str(cached_file(name, "config.json", revision=revision))).parent.name
