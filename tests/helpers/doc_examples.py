"""The example classes of docs/models.md."""

import re

from tests.helpers.paths import PROJECT_ROOT

PAGE = (PROJECT_ROOT / "docs" / "models.md").read_text(encoding="utf-8")
EXAMPLES = {
    f"{file}:{re.search(r'(?m)^class ([A-Za-z]+)', code)[1]}": code
    for file, code in re.findall(r"```python\n# (\w+\.py)\n(.*?)```", PAGE, re.DOTALL)
}
"""The source of each example, keyed by its `--model` value."""


def write_example_class(model, directory):
    """Return a value for `--model`. If `model` is an example, write its file to `directory`."""
    if model not in EXAMPLES:
        return model
    (directory / model.partition(":")[0]).write_text(EXAMPLES[model], encoding="utf-8")
    return str(directory / model)
