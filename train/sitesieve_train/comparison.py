"""One run of `sitesieve evaluate`: a recipe and its rivals, on one split of a corpus."""

from collections.abc import Sequence

from sitesieve_model.errors import InputError
from sitesieve_train.corpus import Example
from sitesieve_train.evaluation import Answers, judge_all
from sitesieve_train.fit import check_trainable, fit
from sitesieve_train.paper import paper_methods
from sitesieve_train.progress import Progress, silent
from sitesieve_train.recipe import Recipe, TrainingOptions
from sitesieve_train.split import split

MARGIN_CONTROL = "control: margin threshold"


def compare(
    examples: Sequence[Example],
    recipe: Recipe,
    options: TrainingOptions,
    paper_cost: float | None,
    progress: Progress = silent,
) -> tuple[dict[str, Answers], tuple[str, ...]]:
    """Each method's answers on the sites held out by `options.seed`, and the recipe's notes.

    The recipe comes last. Its answers are those of the exported model, as the filter runs it.
    `paper_cost` is for the paper's methods with a cost matrix. None leaves out all its methods.
    """
    check_trainable(examples)
    train, held_out = split(examples, options.seed)
    test = [example for example in held_out if recipe.is_measured(example)]
    if not test:
        raise InputError(
            f"seed {options.seed} holds out no page that the {recipe.name} is measured on; "
            "add the corpora of real pages that docs/model-card.md names"
        )
    trained = fit(train, options, progress, recipe)
    gated, margin_control = judge_all(trained.model, test, progress=progress)
    answers = {}
    if paper_cost is not None:
        answers = paper_methods(train, test, options, paper_cost, progress)
    return answers | {MARGIN_CONTROL: margin_control, recipe.name: gated}, trained.notes
