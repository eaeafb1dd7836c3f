"""The stages before a student's training: the teacher's training, and the labelling."""

from graph_ner.runs.run_directory import find_best_epoch
from graph_ner.teaching.labeled_text import LabeledText
from graph_ner.teaching.run_teacher import RunTeacher
from graph_ner.text.tokenization import TokenizerSpec
from graph_ner.training.display import Display
from graph_ner.training.distributed import DistributedContext
from graph_ner.training.plan import Plan
from graph_ner.training.teacher_training import train_teacher


def run_teacher_stages(
    plan: Plan, tokenizer: TokenizerSpec, distributed: DistributedContext, display: Display
) -> LabeledText:
    """Return the text of `plan` in the tokens of `tokenizer`, labelled by its teacher."""
    distillation = plan.distillation
    assert distillation is not None
    if plan.teacher_encoder:
        plan.teacher_encoder = None  # the teacher loads its own copy
        tagger = train_teacher(plan.metadata, distributed, display)
        distillation.set_teacher(RunTeacher(tagger), str(tagger.run.directory))
        if distributed.is_main_process:
            f1 = find_best_epoch(tagger.run.history)["f1"]
            display.print_message(f"The teacher has a dev F1 of {f1:.1f}: {tagger.run.directory}")
    display.print_message(f"\nLabelling {distillation.text.token_count:,} tokens", "bold")
    shards = distillation.label_text(distillation.create_labeler(tokenizer, plan.source_trees))
    labeled = distillation.collect(display.track(shards, len(distillation.text)))
    cause = (
        "are held out or repeat those"
        if plan.metadata.config.scores_agreement
        else "repeat dev or test"
    )
    display.print_message(
        f"{labeled.entity_count:,} entities in {labeled.shards.sentence_count:,} sentences. "
        f"Left out, since they {cause}: {labeled.excluded_count:,} sentences."
    )
    return labeled
