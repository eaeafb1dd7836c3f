"""A Hugging Face encoder as a source of one vector per token."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import xxhash
from torch import Tensor, nn

from graph_ner.config import PREPROCESSING_VERSION
from graph_ner.errors import GraphNerError
from graph_ner.models.embeddings.checkpoint import load_checkpoint, summarize_error
from graph_ner.models.embeddings.subwords import SubwordTokenizer
from graph_ner.models.products import is_bf16_enabled

MAX_WINDOW_LENGTH = 384
MAX_PROBE_LENGTH = 16
SUBWORDS_PER_BATCH = 2048
MIN_FILL_RATIO = 0.75  # a shorter window goes into the next batch instead of being padded


class Window(NamedTuple):
    """Sub-words that are encoded together.

    Attributes:
        subword_ids: The input, including special tokens.
        start: The first position whose output is used. Earlier ones are context.
        end: One past the last such position.
        offset: The index of the sub-word at `start` among all sub-words of the call.
    """

    subword_ids: list[int]
    start: int
    end: int
    offset: int


class PretrainedEncoder(nn.Module):
    """A token's vector is the mean of its sub-words. Long text is encoded in overlapping windows.

    Args:
        name: A hub repository or a local directory.
        frozen: Whether to average the upper half of the layers, instead of using the last.
        revision: A hub branch, tag or commit. The attribute holds the resolved commit, or None
            for a local directory.
        preprocessing_version: See `SubwordTokenizer`.

    Raises:
        GraphNerError: The checkpoint cannot be loaded, or cannot give a vector per token.
    """

    option_prefix = "--encoder "
    auto_class = "AutoModel"

    @torch.inference_mode(False)
    def __init__(
        self,
        name: str,
        *,
        frozen: bool,
        revision: str | None = None,
        preprocessing_version: int = PREPROCESSING_VERSION,
    ) -> None:
        super().__init__()
        self.option = self.option_prefix + name
        self.tokenizer, self.network, self.revision, self._missing_parameters = load_checkpoint(
            name, revision, option=self.option, auto_class=self.auto_class
        )
        self.name = name if self.revision else str(Path(name).absolute())
        self.frozen, self.preprocessing_version = frozen, preprocessing_version
        self.subwords = SubwordTokenizer(
            self.tokenizer, option=self.option, preprocessing_version=preprocessing_version
        )
        self.window_size = self._compute_window_size()
        probe_vectors = self._probe_network()
        self.size: int = probe_vectors.shape[1]
        self._check_missing_parameters(probe_vectors)
        is_batch_dependent = preprocessing_version > 1 and self._is_affected_by_padding()
        self._min_fill_ratio = 1.0 if is_batch_dependent else MIN_FILL_RATIO
        self._freeze_lower_layers()
        self.checkpoint_fingerprint = self.compute_fingerprint()

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle a reference to the checkpoint, and the weights only if they are fine-tuned.

        The network itself has forward hooks that cannot be pickled.
        """
        options = {
            "name": self.name,
            "frozen": self.frozen,
            "revision": self.revision,
            "preprocessing_version": self.preprocessing_version,
        }
        weights = None if self.frozen else self.state_dict()
        mode = self.network.device, self.network.training
        return _restore_encoder, (options, self.checkpoint_fingerprint, weights, *mode)

    def _compute_window_size(self) -> int:
        """Return the number of sub-words per window, excluding special tokens."""
        max_length = MAX_WINDOW_LENGTH
        position_count = getattr(self.network.config, "max_position_embeddings", None)
        # RoBERTa reserves 2 positions. A limit that is None or not positive means "unlimited".
        for limit, reserved_count in ((position_count, 2), (self.tokenizer.model_max_length, 0)):
            if limit is not None and limit > 0:
                max_length = int(min(max_length, limit - reserved_count))
        special_count = len(self.subwords.prefix_ids) + len(self.subwords.suffix_ids)
        if max_length <= special_count:
            raise GraphNerError(
                f"{self.option}: max_position_embeddings = {position_count} and "
                f"model_max_length = {self.tokenizer.model_max_length} leave no position for "
                f"text beside {special_count} special tokens"
            )
        return max_length - special_count

    def _probe_network(self) -> Tensor:
        """Encode one sub-word, and set `_min_length` to the padded length that this requires.

        Architectures that pool the sequence, such as Funnel and CANINE, fail on short input.
        """
        window = next(self._split_windows(self.subwords.encode_words(["a"])["a"][:1], 0))
        self._min_length = len(window.subword_ids)
        while True:
            try:
                with torch.set_grad_enabled(bool(self._missing_parameters)):
                    return self._encode([window])
            except Exception as error:  # such as a model that also needs images or audio
                if self._min_length >= MAX_PROBE_LENGTH:
                    raise GraphNerError(
                        f"{self.option}: {type(self.network).__name__} does not give one "
                        f"vector per sub-word of a text: {summarize_error(error)}"
                    ) from error
                self._min_length += 1

    def _check_missing_parameters(self, probe_vectors: Tensor) -> None:
        """Reject randomly initialised weights that affect the output, and freeze the others."""
        for key in self._missing_parameters:
            parameter = self.network.get_parameter(key)
            if parameter.requires_grad:
                [gradient] = torch.autograd.grad(
                    probe_vectors.sum(), parameter, allow_unused=True, retain_graph=True
                )
                if gradient is not None:
                    raise GraphNerError(
                        f"{self.option}: the checkpoint has no weights for {key}, which "
                        f"{type(self.network).__name__} uses, so its vectors would be random"
                    )
            parameter.requires_grad_(False)

    @torch.no_grad()
    def _is_affected_by_padding(self) -> bool:
        """Pooling, convolutions and Fourier transforms ignore the attention mask."""
        subword_ids = self.subwords.encode_words(["a"])["a"][:1]
        short, long = (
            next(self._split_windows(subword_ids * count, 0)) for count in (1, MAX_PROBE_LENGTH)
        )
        unpadded, padded = self._encode([short])[0], self._encode([short, long])[0]
        return bool((unpadded - padded).norm() > 1e-4 * unpadded.norm())

    def _freeze_lower_layers(self) -> None:
        """Fine-tuning changes them least, and without them the backward pass is a third shorter."""
        with suppress(NotImplementedError):  # character models have no single embedding table
            self.network.get_input_embeddings().requires_grad_(False)
        depth = getattr(self.network.config, "num_hidden_layers", 0)
        stacks = [m for m in self.network.modules() if isinstance(m, nn.ModuleList)]
        if layers := next((stack for stack in stacks if len(stack) == depth), None):
            first_trained = next(layers[depth // 3].parameters())
            for parameter in self.network.parameters():
                if parameter is first_trained:
                    break
                parameter.requires_grad_(False)

    def compute_fingerprint(self) -> str:
        """Hash the vocabulary and the current weights, except those missing from the checkpoint."""
        state = xxhash.xxh3_128(ascii(sorted(self.tokenizer.get_vocab().items())).encode())
        for key, parameter in self.network.named_parameters():
            if key not in self._missing_parameters:
                state.update(parameter.detach().cpu().numpy().tobytes())
        return state.hexdigest()

    def forward(self, texts: Sequence[Sequence[str]]) -> Tensor:
        """Return [tokens, size] for `texts`, each a sequence of tokens.

        Raises:
            GraphNerError: The output has NaN or infinity.
        """
        ids_by_token = self.subwords.encode_words(chain.from_iterable(texts))
        windows: list[Window] = []
        subword_count = 0
        for text in texts:
            subword_ids = [subword for token in text for subword in ids_by_token[token]]
            windows += self._split_windows(subword_ids, subword_count)
            subword_count += len(subword_ids)
        device = self.network.device
        counts = torch.tensor([len(ids_by_token[token]) for text in texts for token in text])
        token_of_subword = torch.repeat_interleave(counts).to(device)
        weights = self._weigh_subwords(counts).to(device)
        sums = torch.zeros(len(counts), self.size, device=device)
        windows.sort(key=lambda window: len(window.subword_ids))
        while windows:
            max_length = len(windows[-1].subword_ids)
            max_count = max(1, SUBWORDS_PER_BATCH // max_length)
            size = sum(
                len(window.subword_ids) >= self._min_fill_ratio * max_length
                for window in windows[-max_count:]
            )
            windows, group = windows[:-size], windows[-size:]
            indices = np.concatenate([np.arange(w.end - w.start) + w.offset for w in group])
            vectors = self._encode(group).float() * weights[indices, None]
            sums.index_add_(0, token_of_subword[indices], vectors)
        if not sums.isfinite().all():
            advice = ". Try --precision fp32" if is_bf16_enabled() else ""
            raise GraphNerError(f"{self.option}: its output has NaN or infinity{advice}")
        return sums / counts.to(device)[:, None]

    def _weigh_subwords(self, counts: Tensor) -> Tensor:
        """Return [sub-words]: the factor on each in the mean, for `counts`, [tokens]."""
        return torch.ones(int(counts.sum()))

    def _split_windows(self, subword_ids: list[int], offset: int) -> Iterator[Window]:
        prefix_ids, suffix_ids = self.subwords.prefix_ids, self.subwords.suffix_ids
        margin = self.window_size // 16
        start = 0
        while start < len(subword_ids):
            first = max(0, start - margin)
            last = min(len(subword_ids), first + self.window_size)
            end = last if last == len(subword_ids) else last - margin
            shift = len(prefix_ids) - first
            input_ids = prefix_ids + subword_ids[first:last] + suffix_ids
            yield Window(input_ids, start + shift, end + shift, offset + start)
            start = end

    def _encode(self, windows: list[Window]) -> Tensor:
        shape = len(windows), max(self._min_length, len(windows[-1].subword_ids))
        subword_ids = torch.full(shape, self.tokenizer.pad_token_id or 0)
        attention_mask = torch.zeros(shape, dtype=torch.long)
        is_output = torch.zeros(shape, dtype=torch.bool)
        for row, window in enumerate(windows):
            subword_ids[row, : len(window.subword_ids)] = torch.tensor(window.subword_ids)
            attention_mask[row, : len(window.subword_ids)] = 1
            is_output[row, window.start : window.end] = True
        device = self.network.device
        # These products are large enough that compiling a kernel per shape is negligible.
        with torch.autocast(device.type, torch.bfloat16, enabled=is_bf16_enabled()):
            output = self.network(
                input_ids=subword_ids.to(device),
                attention_mask=attention_mask.to(device),
                output_hidden_states=self.frozen,
                return_dict=True,
            )
        return self._select_vectors(output, is_output)

    def _select_vectors(self, output: Any, is_output: Tensor) -> Tensor:
        """Return [sub-words, size] from the network's `output`, where `is_output` is true."""
        if not self.frozen:
            return output.last_hidden_state[is_output]
        # The last layer alone is too specialised for its own training task.
        upper_layers = output.hidden_states[len(output.hidden_states) // 2 :]
        # Funnel pools the sequence in some layers, and OPT projects the last one.
        output_shape = output.last_hidden_state.shape
        return torch.stack(
            [layer[is_output] for layer in upper_layers if layer.shape == output_shape]
        ).mean(0)


def _restore_encoder(
    options: dict[str, Any],
    expected_fingerprint: str,
    weights: dict[str, Tensor] | None,
    device: torch.device,
    is_training: bool,
) -> PretrainedEncoder:
    encoder = PretrainedEncoder(**options)
    if encoder.checkpoint_fingerprint != expected_fingerprint:
        raise GraphNerError(f"{encoder.name} differs from the encoder that was pickled")
    if weights is not None:
        encoder.load_state_dict(weights)
    return encoder.to(device).train(is_training)
