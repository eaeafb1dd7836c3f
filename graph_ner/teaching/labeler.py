"""Labelling shards, through the disk cache, in this process or in a pool of workers."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import cached_property

import psutil
import torch
from joblib.externals.loky import BrokenProcessPool

from graph_ner.corpora.sentence_cache import load_or_prepare_sentences
from graph_ner.errors import GraphNerError
from graph_ner.inference.tree_providers import TreeProvider
from graph_ner.inference.tree_resolver import TreeResolver, is_spacy_source
from graph_ner.models.compute import use_threads
from graph_ner.sentence import Sentence
from graph_ner.teaching.teacher import Teacher
from graph_ner.teaching.unlabeled import Shard
from graph_ner.text.tokenization import TokenizerSpec
from graph_ner.utils.cache import hash_key
from graph_ner.utils.workers import create_worker_pool, describe_crash

CACHE_VERSION = 1
SHARDS_IN_FLIGHT_PER_WORKER = 2
BYTES_PER_WORKER = 3 << 30
"""A base-size transformer, a large spaCy model and their activations."""

_worker_labelers: dict[str, "Labeler"] = {}


@dataclass
class Labeler:
    """Gives a shard the student's tokens and trees, and the teacher's entities.

    A copy in a worker process loads its models only when a shard is not in the cache.

    Attributes:
        load_teacher: Returns the teacher. It must be picklable.
        fingerprint: Identifies the teacher and its precision.
        lang: The language code, which selects spaCy's parser.
        tokenizer: The student's.
        trees: The source of the student's training trees: spaCy, the teacher's own, or None.
        teacher: The result of `load_teacher`, once it is loaded.
    """

    load_teacher: Callable[[], Teacher]
    fingerprint: str
    lang: str
    tokenizer: TokenizerSpec
    trees: str | None
    teacher: Teacher | None = field(default=None, repr=False)

    @cached_property
    def _parser(self) -> TreeProvider | None:
        resolver = TreeResolver(self.lang)
        return resolver.resolve(self.trees) if is_spacy_source(self.trees) else None

    @cached_property
    def key(self) -> str:
        """A hash of all that the output depends on, apart from the tokens."""
        parser = self._parser.fingerprints if self._parser else None
        return hash_key((CACHE_VERSION, self.fingerprint, self.trees is None, parser))

    def label(self, shard: Shard, *, cache: bool = True) -> list[Sentence]:
        """Return the labelled `shard`, from the disk cache if `cache` is set and it is there."""
        sentences = [self.tokenizer.retokenize(sentence) for sentence in shard]
        if not cache:
            return self._compute_labels(sentences, None)
        content = [(s.tokens, t.tokens, s.document) for s, t in zip(shard, sentences, strict=True)]
        return load_or_prepare_sentences(
            (self.key, content), lambda: self._compute_labels(sentences, shard)
        )

    def _compute_labels(self, sentences: list[Sentence], shard: Shard | None) -> list[Sentence]:
        self.teacher = teacher = self.teacher or self.load_teacher()
        # Rounding depends on the thread count, and a resumed run must get the same labels.
        with use_threads(1):
            if not self._parser:
                labeled = teacher.label(sentences, shard)
                return [s if self.trees else replace(s, tree=None) for s in labeled]
            parsed = self._parser.apply(sentences, cache=bool(shard))
            labeled = teacher.label(parsed if teacher.trees == self.trees else sentences, shard)
        return [replace(s, tree=other.tree) for s, other in zip(labeled, parsed, strict=True)]


def count_workers() -> int:
    """Return the number of torch's CPU threads, or fewer if memory would not hold as many."""
    return max(
        1, min(torch.get_num_threads(), psutil.virtual_memory().available // BYTES_PER_WORKER)
    )


def label_shards(
    labeler: Labeler, shards: Iterable[Shard], worker_count: int
) -> Generator[list[Sentence], None, None]:
    """Yield the result of `labeler` for each of `shards`, in order.

    Raises:
        GraphNerError: One of the `worker_count` processes crashed. With 1, no process is started.
    """
    if worker_count == 1:
        yield from map(labeler.label, shards)
        return
    pool, unloaded = create_worker_pool(worker_count), replace(labeler, teacher=None)
    pending: deque[Future[list[Sentence]]] = deque()
    try:
        for shard in shards:
            pending.append(pool.submit(_label_in_worker, unloaded, shard))
            if len(pending) == SHARDS_IN_FLIGHT_PER_WORKER * worker_count:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
    except BrokenProcessPool as error:
        raise GraphNerError(f"labelling failed: {describe_crash(error, '--threads')}") from None
    finally:
        pool.shutdown(kill_workers=True)


def _label_in_worker(labeler: Labeler, shard: Shard) -> list[Sentence]:
    """The first copy of `labeler` is kept, with the models that it has loaded."""
    return _worker_labelers.setdefault(labeler.fingerprint, labeler).label(shard)
