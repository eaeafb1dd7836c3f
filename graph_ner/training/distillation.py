"""The teacher's part of a run: its text, the dev split that it may provide, and the labelling."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import islice

import torch
import xxhash

from graph_ner.config import Config
from graph_ner.corpora.corpus import Corpus, compute_fingerprint
from graph_ner.corpora.source import Diagnostics
from graph_ner.errors import GraphNerError
from graph_ner.inference.tree_resolver import CORPUS_SOURCES, is_spacy_source
from graph_ner.models.build import get_model_class
from graph_ner.runs.run_directory import Run
from graph_ner.sentence import Sentence
from graph_ner.teaching.labeled_text import LabeledText
from graph_ner.teaching.labeler import Labeler, count_workers, label_shards
from graph_ner.teaching.loading import load_teacher
from graph_ner.teaching.replay import load_replay_text
from graph_ner.teaching.spool import Spool
from graph_ner.teaching.teacher import Teacher
from graph_ner.teaching.type_mapping import TypeMapping
from graph_ner.teaching.unlabeled import Shard, UnlabeledText
from graph_ner.text.tokenization import TokenizerSpec, create_base_splitter
from graph_ner.training.distributed import DistributedContext

DEV_SHARD_COUNT = 16
DEV_FRACTION = 0.1
MIN_SHARDS_FOR_WORKERS = 6
"""A smaller job ends before the worker processes have loaded their models."""


class Distillation:
    """Reads the text and loads the teacher, so that an error in either comes before the slow work.

    Args:
        config: The student's resolved options.
        dev: The corpus's dev split, if any. Its script may select another tokeniser.
        distributed: Its processes share the labelling.
        teacher: That of `config.teacher`, if the caller has loaded it.

    Attributes:
        text: The unlabelled shards.
        teacher: None until that of `--teacher-encoder` is trained, and after `collect`.
        teacher_reads_documents: `Teacher.reads_documents` of `--teacher`.
        fingerprints: Of the text and the teacher, for the run's metadata.
        notes: Warnings on the text.
        held_out: The dev and test sentences, which the text must not repeat.
    """

    def __init__(
        self,
        config: Config,
        dev: Sequence[Sentence] | None,
        distributed: DistributedContext,
        teacher: Teacher | None = None,
    ) -> None:
        self._config, self._distributed = config, distributed
        self._teacher_name = config.teacher
        self.teacher: Teacher | None = teacher or (self._get_loader()() if config.teacher else None)
        self.teacher_reads_documents = bool(self.teacher and self.teacher.reads_documents)
        self.text, self.notes, state = Spool(), list[str](), xxhash.xxh3_128()
        for shard in self._read_shards(dev):
            self.text.append(shard)
            state.update(compute_fingerprint(shard).encode())
        if not self.text.token_count:
            raise GraphNerError(
                f"--unlabeled {' '.join(config.unlabeled_paths)}: no sentence was found within "
                f"--max-unlabeled-tokens {config.max_unlabeled_tokens}"
            )
        self.fingerprints = {"unlabeled": state.hexdigest()}
        self.held_out: list[Sentence] = []
        self._corpus_types: Sequence[str] | None = None
        self._kept_types: Sequence[str] = ()
        if self.teacher:
            self.fingerprints["teacher"] = self.teacher.fingerprint

    def set_teacher(self, teacher: Teacher, directory: str) -> None:
        """Use the trained `teacher`, which worker processes load from `directory`."""
        self.teacher, self._teacher_name = teacher, directory

    def set_types(self, corpus_types: Sequence[str] | None, kept_types: Sequence[str]) -> None:
        """Check the teacher against these arguments of `TypeMapping.create`."""
        self._corpus_types, self._kept_types = corpus_types, kept_types
        unannotated = self.mapping.unannotated_types if self.teacher else kept_types
        if unannotated and not get_model_class(self._config.model).learns_partial_labels:
            raise GraphNerError(
                f"the teacher does not label {', '.join(unannotated)}, and --model "
                f"{self._config.model} would learn that they never occur. Use --model brnn-plus"
            )

    @property
    def mapping(self) -> TypeMapping:
        """From the teacher's types to the student's."""
        assert self.teacher is not None
        config, types = self._config, self.teacher.types
        renames = config.teacher_types
        if config.replays_source:  # new types are the purpose
            renames = renames or dict(zip(types, types, strict=True))
        return TypeMapping.create(types, renames, self._corpus_types, self._kept_types)

    @property
    def worker_count(self) -> int:
        """The number of processes in which this process labels."""
        is_local_cpu = (
            self._distributed.size == 1 and torch.device(self._config.device).type == "cpu"
        )
        if not is_local_cpu or len(self.text) < MIN_SHARDS_FOR_WORKERS:
            return 1
        return min(count_workers(), len(self.text))

    def select_trees(self, config: Config, corpus: Corpus) -> Config:
        """Return `config`, with spaCy's trees if the teacher cannot give those of `corpus`."""
        needs_trees = get_model_class(config.model).needs_trees(config)
        if self.teacher is None or not needs_trees or is_spacy_source(config.trees):
            return config
        if corpus.trees in (None, self.teacher.trees):
            return config
        if config.trees:
            raise GraphNerError(
                f"--trees {config.trees}: the teacher cannot give the unlabelled text trees like "
                f"those of {corpus.name}. Use --trees spacy, or --teacher-encoder"
            )
        return config.replace(trees="spacy")

    def create_corpus(self, gold: Corpus | None) -> Corpus:
        """Return a stand-in for the missing corpus, with its dev split as its train split too.

        Args:
            gold: The splits of `--dev` and `--test`. Without dev, the teacher labels the end of
                each of the first shards.
        """
        assert self.teacher is not None
        splits = dict(gold.splits) if gold else {}
        trees = self.teacher.trees if self.teacher.trees in CORPUS_SOURCES else None
        labeler = self.create_labeler(self.tokenizer, trees)
        if "dev" in splits:  # only the teacher's trees are needed
            inputs = [replace(s, tree=None, text=None) for s in splits["dev"] if s.tokens]
            parsed = labeler.label(inputs) if trees else inputs
            dev = [replace(s, tree=p.tree) for s, p in zip(inputs, parsed, strict=True)]
        else:
            dev = self._distributed.broadcast_from_main(lambda: self._label_dev(labeler))
        return Corpus("text labelled by a teacher", splits | {"train": dev, "dev": dev}, trees)

    @property
    def tokenizer(self) -> TokenizerSpec:
        """The tokeniser of a student without a corpus."""
        learned = self.teacher and self._config.tokenizer == "learned" and self.teacher.tokenizer
        return learned or TokenizerSpec(self._config.lang)

    def create_labeler(self, tokenizer: TokenizerSpec, trees: str | None) -> Labeler:
        """Return the labeler for a student with this `tokenizer` and source of `trees`."""
        assert self.teacher is not None
        fingerprint = f"{self.teacher.fingerprint} {self._config.precision}"
        lang = self._config.lang
        return Labeler(self._get_loader(), fingerprint, lang, tokenizer, trees, self.teacher)

    def label_text(self, labeler: Labeler) -> Iterator[list[Sentence]]:
        """Yield each labelled shard, in every process."""
        rank, size = self._distributed.rank, self._distributed.size
        shards = (self.text[index] for index in range(rank, len(self.text), size))
        with closing(label_shards(labeler, shards, self.worker_count)) as results:
            for _ in range(0, len(self.text), size):
                yield from filter(None, self._distributed.gather(next(results, None)))

    def collect(self, shards: Iterator[list[Sentence]]) -> LabeledText:
        """Store the result of `label_text`, and release the teacher.

        Raises:
            GraphNerError: Nothing is left to learn from.
        """
        labeled = LabeledText(self.mapping, self.held_out)
        for shard in shards:
            labeled.add_shard(shard)
        self.teacher = None
        if not labeled.shards.sentence_count:
            raise GraphNerError("every sentence of --unlabeled repeats a dev or test sentence")
        if not labeled.entity_count and self._corpus_types is None:
            raise GraphNerError("the teacher found no entity in --unlabeled. Give it more text")
        return labeled

    def _read_shards(self, dev: Sequence[Sentence] | None) -> Iterator[Shard]:
        config, limit = self._config, self._config.max_unlabeled_tokens
        if not config.unlabeled:
            shards, note = load_replay_text(Run.open(str(config.init_from)).config, limit)
            self.notes.append(note)
            yield from shards
            return
        lang = self.tokenizer.lang if config.learns_from_teacher_only else config.lang
        if dev and config.corpus_path and config.tokenizer == "learned":
            lang = create_base_splitter(dev, config.lang).lang
        diagnostics = Diagnostics()
        text = UnlabeledText(config.unlabeled_paths, lang, config.encoding, limit)
        yield from text.read_shards(diagnostics)
        self.notes += diagnostics.format_notes()

    def _get_loader(self) -> partial[Teacher]:
        config = self._config
        return partial(
            load_teacher,
            str(self._teacher_name),
            lang=config.lang,
            compute=config,
            model=config.model,
        )

    def _label_dev(self, labeler: Labeler) -> list[Sentence]:
        sentences = [
            replace(sentence, document=f"{index}:{sentence.document}")
            for index, shard in enumerate(islice(self.text, DEV_SHARD_COUNT))
            for sentence in shard[-max(1, round(DEV_FRACTION * len(shard))) :]
        ]
        dev: list[Sentence] = list(map(self.mapping.apply, labeler.label(sentences)))
        if not any(sentence.entities for sentence in dev):
            raise GraphNerError(
                f"the teacher found no entity in the {len(dev):,} sentences of --unlabeled that "
                "are held out for dev. Give it more text"
            )
        return dev
