"""What `select --check` measured."""

from collections.abc import Mapping

from kaldi_stab.report.page import Section
from kaldi_stab.report.tables import Table
from kaldi_stab.selection.check import CONFIDENCE, FOLDS, MOST_WORTH, WorthCheck


def check_sentence(check: WorthCheck) -> str:
    size = f", at {check.seconds.mean() / 60:,.1f} min in place of the whole budget" if check.is_scaled_down else ""
    errors = (
        f"On held-out speakers{size}, the built-in recogniser has {check.chosen_error.mean():.1%} phone error from "
        f"such a choice, {check.random_error.mean():.1%} from a random draw, and {check.doubled_error.mean():.1%} "
        "from a draw of twice the size."
    )
    worth = check.worth()
    if worth is None:
        return f"{errors} Twice the speech does not clearly help it, so the choice's worth cannot be told."
    middle, low, high = worth
    if low > 1:
        verdict = "It is better than a random draw."
    elif high < 1:
        verdict = "It is worse than a random draw, so use --method random."
    else:
        verdict = "That is not clearly different from a random draw."
    return (
        f"{errors} So it is worth {_times(middle)} times as much random speech "
        f"({CONFIDENCE:.0%} interval {low:.1f} to {_times(high)}). {verdict}"
    )


def _times(worth: float) -> str:
    return f"{worth:.1f}" if worth < MOST_WORTH else f"{MOST_WORTH:.0f} or more"


def check_section(checks: Mapping[str, WorthCheck]) -> Section:
    """`checks` are by budget."""
    text = (
        "A subset's worth is how much randomly drawn speech gives the same phone error, as a multiple of its own "
        f"duration, so a random draw is worth 1. The speakers were dealt into {FOLDS} folds. For each fold, the method "
        "chose afresh from the other speakers, and a small triphone GMM was trained on that choice and tested on the "
        "fold. A neural network can gain more or less than this GMM does."
    )
    worths = [(budget, check.seconds.mean(), *(check.worth() or [None] * 3)) for budget, check in checks.items()]
    folds = [
        (budget, fold, *(round(100 * error, 2) for error in errors))
        for budget, check in checks.items()
        for fold, errors in enumerate(zip(check.chosen_error, check.random_error, check.doubled_error, strict=True), 1)
    ]
    worth_caption = f"The worth of each budget's choice, with its {CONFIDENCE:.0%} interval."
    fold_header = "budget", "fold", "chosen", "random", "twice_random"
    tables = [
        Table.from_rows("worth", worth_caption, ("budget", "seconds", "worth", "low", "high"), worths),
        Table.from_rows("check", "The phone error of each fold, in percent.", fold_header, folds),
    ]
    return Section("What the choice is worth", [text], tables=tables)
