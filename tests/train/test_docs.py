import re
from pathlib import Path

from support.corpora import made_up

MANUAL = Path(__file__).parents[2] / "docs" / "training.md"


def test_the_python_examples_run():
    examples = made_up()
    names = {
        "texts": [e.page.text for e in examples],
        "labels": [e.category for e in examples],
        "sites": [e.site for e in examples],
    }
    for block in re.findall(r"```python\n(.*?)```", MANUAL.read_text("utf-8"), re.S):
        exec(block, names)
    assert set(names["answers"]) == {None, *names["labels"]}
    assert names["verdict"].guess == "gambling"
