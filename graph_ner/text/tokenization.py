"""Measures and improves the agreement between the tokens of raw text and those of a corpus."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from graph_ner.errors import GraphNerError
from graph_ner.sentence import Sentence
from graph_ner.text.boundaries import UNSPACED_PATTERN, BoundaryModel, TokenizationSample
from graph_ner.text.characters import Offsets
from graph_ner.text.splitting import MissingSegmenterError, Splitter

SUFFICIENT_AGREEMENT = 99.5
"""Token F1, in percent, from which no boundary model is trained."""
MIN_AGREEMENT = 70.0
"""Token F1, in percent, below which training stops."""
MIN_AGREEMENT_GAIN = 0.2
"""The gain in token F1, in points, below which a boundary model is discarded."""
MAX_COMPARED_CHARACTERS = 100_000
MAX_FITTED_CHARACTERS = 1_000_000

_ATTACHES_LEFT = re.compile(r"[.,;:!?%)\]}”»…]+|['’](s|m|d|re|ve|ll)|n['’]t", re.IGNORECASE)
_ATTACHES_RIGHT = re.compile(r"[(\[{“«¿¡$£#@]")


@dataclass(frozen=True)
class TokenizerSpec:
    """How a run tokenises raw text.

    Attributes:
        lang: The language code of the spaCy tokeniser that runs first.
        boundary_model: Corrects that tokeniser's boundaries, if set.
    """

    lang: str
    boundary_model: BoundaryModel | None = None

    def create_splitter(self) -> Splitter:
        """Return a new `Splitter`, which builds a blank spaCy pipeline."""
        return Splitter(self.lang, self.boundary_model)

    def retokenize(self, sentence: Sentence) -> Sentence:
        """Apply `boundary_model` to an unannotated `sentence` in spaCy's tokens, with a text."""
        if self.boundary_model is None or sentence.text is None:
            return sentence
        text, offsets = sentence.get_text_offsets()
        corrected = self.boundary_model(text, offsets)
        return replace(sentence, tokens=tuple(text[start:end] for start, end in corrected))


def join_tokens(tokens: Sequence[str], *, attach_punctuation: bool = False) -> str:
    """Join `tokens` with spaces, except next to a script that is written without them.

    Args:
        tokens: The tokens of one sentence.
        attach_punctuation: Whether to omit the spaces that running text omits, as before a comma or
            an English clitic and after an opening bracket.

    >>> join_tokens(["我", "在", "IBM", "工作"]), join_tokens(["Hi", "!"], attach_punctuation=True)
    ('我在IBM工作', 'Hi!')
    """
    is_unspaced = 2 * sum(bool(UNSPACED_PATTERN.search(token)) for token in tokens) > len(tokens)
    parts = list(tokens[:1])
    for left, right in pairwise(tokens):
        boundary_characters = left[-1:] + right[:1]
        if is_unspaced:
            is_attached = (
                bool(UNSPACED_PATTERN.search(boundary_characters))
                or not boundary_characters.isalnum()
            )
        else:
            is_attached = attach_punctuation and bool(
                _ATTACHES_LEFT.fullmatch(right) or _ATTACHES_RIGHT.fullmatch(left)
            )
        parts.append(right if is_attached else f" {right}")
    return "".join(parts)


def add_joined_text(sentence: Sentence, *, attach_punctuation: bool = False) -> Sentence:
    """Return `sentence`, with a missing `text` built by `join_tokens` with `attach_punctuation`."""
    if sentence.text is not None:
        return sentence
    text = join_tokens(sentence.tokens, attach_punctuation=attach_punctuation)
    return replace(sentence, text=text)


def fit_tokenizer(
    train: Sequence[Sentence], dev: Sequence[Sentence], lang: str
) -> tuple[TokenizerSpec, str]:
    """Choose the tokeniser that reproduces the corpus's tokens best.

    Args:
        train: The sentences from which boundaries are learned, if spaCy's differ.
        dev: The sentences on which the agreement is measured, as token F1.
        lang: The value of `--lang`.

    Returns:
        The tokeniser, and a line that reports its agreement.

    Raises:
        GraphNerError: If the agreement stays below `MIN_AGREEMENT`.
    """
    dev = _subsample(dev, MAX_COMPARED_CHARACTERS)
    splitter = create_base_splitter(dev, lang)
    dev_samples = [
        _create_sample(splitter, add_joined_text(sentence, attach_punctuation=True))
        for sentence in dev
    ]
    base_agreement = agreement = _compute_token_f1(dev_samples, None)
    model = None
    if base_agreement < SUFFICIENT_AGREEMENT:
        sentences = _subsample(train, MAX_FITTED_CHARACTERS)
        texts = [add_joined_text(sentence, attach_punctuation=True) for sentence in sentences]
        # Text may also arrive with its tokens already separated by spaces.
        texts += [replace(sentence, text=" ".join(sentence.tokens)) for sentence in sentences[::4]]
        fitted_model = BoundaryModel.fit([_create_sample(splitter, sentence) for sentence in texts])
        fitted_agreement = _compute_token_f1(dev_samples, fitted_model)
        if fitted_agreement >= base_agreement + MIN_AGREEMENT_GAIN:
            model, agreement = fitted_model, fitted_agreement
    if agreement < MIN_AGREEMENT:
        raise GraphNerError(
            f"raw text cannot be tokenised as this corpus is: the token F1 on dev is "
            f"{agreement:.0f}%, and at least {MIN_AGREEMENT:.0f}% is needed. "
            f"{_describe_difference(dev_samples, model)} Check --lang {lang}, or add training "
            "sentences. If you will tag only tokenised input, add --tokenizer spacy"
        )
    report = f"Tokeniser: spaCy's, with a token F1 of {base_agreement:.1f} on dev"
    if model:
        report += f"; {agreement:.1f} with boundaries learned from this corpus"
    return TokenizerSpec(splitter.lang, model), report + "."


def _subsample(sentences: Sequence[Sentence], max_characters: int) -> Sequence[Sentence]:
    character_count = sum(len(token) for sentence in sentences for token in sentence.tokens)
    return sentences[:: character_count // max_characters + 1]


def create_base_splitter(sentences: Sequence[Sentence], lang: str) -> Splitter:
    """Return the splitter for `lang`, or a fallback if it cannot segment `sentences`.

    Rules cannot split a script without spaces, and some languages' segmenters are optional
    packages. The fallback is spaCy's Chinese tokeniser, which yields single characters, for an
    unspaced script, and its multilingual tokeniser otherwise.
    """
    text = "".join(token for sentence in sentences for token in sentence.tokens)
    is_unspaced = 2 * len(UNSPACED_PATTERN.findall(text)) > len(text)
    fallback_lang = "zh" if is_unspaced else "xx"
    try:
        splitter = Splitter(lang)
    except MissingSegmenterError:
        return Splitter(fallback_lang)
    has_segmenter = lang in ("zh", "ja", "th")
    return Splitter(fallback_lang) if is_unspaced and not has_segmenter else splitter


def _create_sample(splitter: Splitter, sentence: Sentence) -> TokenizationSample:
    text, gold_offsets = sentence.get_text_offsets()
    base_offsets = [
        (sentence_start + start, sentence_start + end)
        for sentence_start, part in splitter.split(text)
        for start, end in part.get_text_offsets()[1]
    ]
    return TokenizationSample(
        text, base_offsets, [(start, end) for start, end in gold_offsets if text[start:end].strip()]
    )


def _predict_offsets(sample: TokenizationSample, model: BoundaryModel | None) -> Offsets:
    return model(sample.text, sample.base_offsets) if model else sample.base_offsets


def _compute_token_f1(samples: Sequence[TokenizationSample], model: BoundaryModel | None) -> float:
    """Return the token F1 of `samples` after correction by `model`, in percent."""
    correct_count = total_count = 0
    for sample in samples:
        predicted = _predict_offsets(sample, model)
        correct_count += len(set(predicted) & set(sample.gold_offsets))
        total_count += len(predicted) + len(sample.gold_offsets)
    return 200 * correct_count / total_count if total_count else 100.0


def _describe_difference(samples: Sequence[TokenizationSample], model: BoundaryModel | None) -> str:
    mismatch = next(
        sample for sample in samples if _predict_offsets(sample, model) != sample.gold_offsets
    )
    expected, actual = (
        " | ".join(mismatch.text[start:end][:20] for start, end in offsets[:10])
        for offsets in (mismatch.gold_offsets, _predict_offsets(mismatch, model))
    )
    return f"The corpus has {expected!r} where the tokeniser produces {actual!r}."
