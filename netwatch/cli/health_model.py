"""`netwatch train-health` and `netwatch explain-health`"""

import logging
from pathlib import Path
from typing import Annotated

import typer

from netwatch.cli.writing import refuse_to_replace, show, writable_model_path
lazy from netwatch.health.expert_rules import DEFAULT_RULES, load_expert_rules
lazy from netwatch.health.opinions import misses
lazy from netwatch.health.scorer import SHIPPED_MODEL, Scorer
lazy from netwatch.health.training import FOLDS, NO_RATINGS, held_out_scores, save, train
lazy from netwatch.sources.tables.ratings import read_ratings
lazy from netwatch.wording import counted

log = logging.getLogger(__name__)


def train_health(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    table: Annotated[
        Path | None,
        typer.Argument(
            metavar="TABLE",
            help="CSV or Parquet with any of rtt_seconds, loss_ratio and utilization_ratio, and a score from 0 to 100 "
            "or a level; - for standard input.",
        ),
    ] = None,
    rules_file: Annotated[
        Path | None, typer.Option("--rules", metavar="FILE", help="Your own expert rules, in place of the defaults.")
    ] = None,
) -> None:
    """Train the health score on your own ratings or rules."""
    if not (table or rules_file):
        raise typer.BadParameter("give a table of ratings, --rules, or both", param_hint="TABLE")
    refuse_to_replace(output, *filter(None, (table, rules_file)))
    target = writable_model_path(output)

    rules = load_expert_rules(rules_file or DEFAULT_RULES)
    ratings = read_ratings(table) if table else NO_RATINGS
    sources = f"{counted(len(ratings), 'rating')} and {counted(len(rules), 'expert rule')}"
    log.info("learning from %s", sources)
    save(train(rules, ratings), target, {"training_data": f"the reference function, {sources}"})
    log.info("wrote %s", output)
    if len(ratings):
        log.info("holding out each of %d parts of the ratings in turn", FOLDS)
        own = misses(ratings, held_out_scores(rules, ratings)).mean()
        shipped = misses(ratings, Scorer.load().rate(ratings["conditions"])).mean()
        show(f"Mean error on held-out ratings, in points\n  retrained {own:5.1f}\n  shipped   {shipped:5.1f}")
        if round(own, 1) >= round(shipped, 1):
            log.warning("the retrained model predicts your ratings no better than the shipped one")


def explain_health(
    model_file: Annotated[
        Path | None, typer.Argument(metavar="MODEL", help="A model that `netwatch train-health` wrote.")
    ] = None,
) -> None:
    """Print the rules of the health score as sentences."""
    show("\n".join(Scorer.load(model_file or SHIPPED_MODEL).sentences()))
