"""Input far beyond a limit is rejected with its location, under memory and CPU time limits."""

import json

import pytest

from graph_ner.limits import MAX_LINE_CHARACTERS, MAX_SENTENCE_TOKENS, MAX_TREE_DEPTH

resource = pytest.importorskip("resource")

TOKEN_COUNT, DEPTH = 10 * MAX_SENTENCE_TOKENS, 10 * MAX_TREE_DEPTH
RESOURCE_LIMITS = {resource.RLIMIT_DATA: 512 << 20, resource.RLIMIT_CPU: 60}
CONTENT_FACTORIES = {
    "line.jsonl": lambda: "x" * (2 * MAX_LINE_CHARACTERS),
    "line.conll": lambda: "x" * (2 * MAX_LINE_CHARACTERS),
    "sentence.conll": lambda: "word\tO\n" * TOKEN_COUNT,
    "sentence.jsonl": lambda: json.dumps({"tokens": ["word"] * TOKEN_COUNT, "entities": []}),
    "sentence.conllu": lambda: "".join(
        f"{index + 1}\tword" + "\t_" * 8 + "\n" for index in range(TOKEN_COUNT)
    ),
    "tree.jsonl": lambda: json.dumps({"tree": "(S " * DEPTH + "(NN word)" + ")" * DEPTH}),
}


@pytest.mark.parametrize("file_name", CONTENT_FACTORIES)
def test_oversized_input_is_rejected_within_resource_limits(file_name, tmp_path):
    from benchmarks.processes import MODE_PREFIX, measure_process

    (tmp_path / file_name).write_text(CONTENT_FACTORIES[file_name]())
    measurement = measure_process(
        [*MODE_PREFIX, "stats", "--data", tmp_path / file_name], RESOURCE_LIMITS
    )
    assert measurement.exit_code == 1
    assert measurement.stderr.startswith(f"error: {tmp_path / file_name}:1")
    assert "the limit of" in measurement.stderr
