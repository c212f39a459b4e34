"""Each participant's results, as pandas frames. docs/python.md has examples.

`data` is a session log, a folder of logs, a trials table, or a `Study` from `load`. `reading` stands for the
keywords of `load`. Warnings that belong with a result, such as a damaged log that was left out, are in the
frame's `attrs["notes"]`.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

import pandas as pd

from cuesearch.arguments import DataSource, OneOrMoreNames, ReadKeywords, as_enum_member, as_names, as_study
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.effects.measures import MeasureTables, measures_by_level
from cuesearch_modeling.models.catalog import ModelOptions
from cuesearch_modeling.models.toolbox import ErrorModel
from cuesearch_modeling.results import classifications, fits
from cuesearch_modeling.results.correspondence import correspondence_frame
from cuesearch_modeling.results.trial_classes import trial_classes_frame
from cuesearch_shared.strategies.user_strategies import StrategySource, load_user_strategies


def load(data: str | Path, **reading: Unpack[ReadKeywords]) -> Study:
    """Read data once, for any number of analyses. Every analysis of a path takes these keywords too.

    Args:
        cues: a trials table's cues, if they are not in `cues.csv` beside it.
        stopping: a trials table's regime: "free" (the default), "after-first" or "forced".
        weights: as under `[analysis]` in a protocol. By default the study's own.
        trials: the trials to score, such as "121-168".
        participants: a table with further columns for each participant, such as an age.
        id_column: that table's column of IDs, if it is not `participant`.
        missing: one or more codes for a missing value in tables, such as -99 or "age=99". "age=" says that
            the column's values are all real.
        min_trials: whoever has this many trials counts in group results, finished or not, and nobody else.
        blocks_of: cuts the trials into blocks of this many, in a column `block`.
    """
    return as_study(data, reading)


def fit(
    data: DataSource,
    models: str | Sequence[str],
    *,
    gamma: float | None = None,
    errors: str = "shared",
    share_prior: float | Sequence[float] = 1.0,
    strategies: StrategySource = None,
    check: bool = False,
    by: OneOrMoreNames = (),
    **reading: Unpack[ReadKeywords],
) -> pd.DataFrame:
    """Posteriors and evidence: a row for each participant and model.

    Args:
        gamma: fixes the accuracy of execution, which is otherwise estimated.
        errors: a toolbox's error is "shared", or "each" tool has one, or they are also "ordered".
        share_prior: the Dirichlet prior on a toolbox's shares: one number, or one for each tool.
        strategies: your own: a file, or `Strategy` records and functions of a pair, in a list or by name.
        check: adds posterior predictive checks of the choices.
        by: as for `classify`.
        reading: as for `load`.

    Columns:
        log_evidence, probability: the log marginal likelihood, and the probability among the named models of
            the same data.
        <parameter>, share_<strategy>: posterior means.
        order, order_probability: the most probable own order.
        predictive_match, predictive_p: with `--check`, the share of choices that a replication would match,
            and the check's p-value.
    """
    prior = (share_prior,) if isinstance(share_prior, int | float) else tuple(share_prior)
    options = ModelOptions(
        gamma, as_enum_member(ErrorModel, errors), prior, load_user_strategies(strategies).strategies
    )
    study = as_study(data, reading).split_by(as_names(by))
    return fits.fit_frame(study, as_names(models), options, check=check)


def prior_sensitivity(
    data: DataSource,
    models: Sequence[str],
    *,
    strategies: StrategySource = None,
    **reading: Unpack[ReadKeywords],
) -> pd.DataFrame:
    """The models' probabilities under four priors on a toolbox's shares, and whether the best one changes."""
    return fits.sensitivity_frame(
        as_study(data, reading),
        as_names(models),
        ModelOptions(strategies=load_user_strategies(strategies).strategies),
    )


def cue_ranks(data: DataSource, model: str = "order:own", **reading: Unpack[ReadKeywords]) -> pd.DataFrame:
    """Each person's most probable own order, and each cue's probability of each rank."""
    return fits.cue_ranks_frame(as_study(data, reading), model, ModelOptions())


def classify(
    data: DataSource,
    *,
    by: OneOrMoreNames = (),
    strategies: StrategySource = None,
    **reading: Unpack[ReadKeywords],
) -> pd.DataFrame:
    """Each participant's final classification.

    Args:
        by: one or more factors, for a row for each person and level.
        reading: as for `load`.

    Columns:
        strategy, evidence: the verdict, and whether it rests on `clicks` or `choices`.
        p_<label>, most_probable, probability: the probability that a label governs, and the largest.
            `p_mixture` is that none does, so it is also high after a switch.
        now, now_probability, used_<label>: the latest trial's label; each label's expected share of the
            trials.
        surprise_search, surprise_stop, surprise_choice: minus the natural log of the probability given
            beforehand, as a mean over trials, in which an empty one counts as 0.
        search, stopping, choice, choices_only: three separate answers, and the verdict from choices alone,
            each with `_most_probable` and `_probability`.
        switch_probability, switch_trial, switch_trial_sd, switch_from, switch_to: a lasting change, and the
            first trial after it.
        guessing_log10_bf: the Bayes factor for guessing, as a power of 10.
        accuracy, blind_share: the shares of right choices, and of those made with no discriminating cue or
            half-open row seen.
        phi_w, phi_a, gamma, order_slip, stop_slip, choices_<parameter>: of Search and Stop, from clicks and
            from choices alone.
        share_ttb, share_weighted, share_wadd: its division of the trials whose options differ (the 2014
            paper's Figures 4 and 5).
        payne_index: the mean over trials, from −1 (cue by cue) to 1 (option by option).
        flags, flag_details, notes: doubts about the data, and limits of the design.
    """
    study = as_study(data, reading).with_user_strategies(load_user_strategies(strategies))
    return classifications.classification_frame(study.split_by(as_names(by)))


def measures(
    data: DataSource,
    *,
    within: OneOrMoreNames = (),
    between: OneOrMoreNames = (),
    covariates: OneOrMoreNames = (),
    measures: OneOrMoreNames = (),
    strategies: StrategySource = None,
    **reading: Unpack[ReadKeywords],
) -> MeasureTables:
    """What people did, by level. The result has the frames `levels`, `effects` and `people`.

    Args:
        within, between, covariates: names of columns. With none, the protocol's factors or the conditions.
        measures: such as "depth" or "used_take_the_best". By default all.
        reading: as for `load`.

    Columns:
        measure, term, effect, t, df, p: a difference or slope, and its uncorrected test.
        mean, value: of a level, and of a person.
    """
    study = as_study(data, reading).with_user_strategies(load_user_strategies(strategies))
    return measures_by_level(
        study, as_names(within), as_names(between), as_names(covariates), as_names(measures)
    )


def replay(
    data: DataSource, *, strategies: StrategySource = None, **reading: Unpack[ReadKeywords]
) -> pd.DataFrame:
    """The classification after every trial, as the service gave it."""
    return classifications.replay_frame(
        as_study(data, reading).with_user_strategies(load_user_strategies(strategies))
    )


def trial_classes(
    data: DataSource, model: str | None = None, *, gamma: float | None = None, **reading: Unpack[ReadKeywords]
) -> pd.DataFrame:
    """For each trial, the probability that take-the-best, a weighted order or the weighted sum decided it.

    By default clicks count where there are any. "search-and-stop" and "search-only" see choices alone, as
    in the 2014 paper.
    """
    return trial_classes_frame(as_study(data, reading), model, ModelOptions(gamma).gamma)


def correspondence(
    data: DataSource,
    *,
    gamma: float | None = None,
    by_participant: bool = False,
    **reading: Unpack[ReadKeywords],
) -> pd.DataFrame:
    """The 2014 paper's Tables 2 and 3, and the same measures predicted one trial ahead.

    Columns:
        accuracy, choice, search, stop: how often the model is right, makes the person's choice, ends on their
            last cue, and opens as many. As in the paper, these have seen the trial, and overstate prediction.
        choice_ahead, search_ahead, stop_ahead: the same from earlier trials alone.
    """
    return correspondence_frame(
        as_study(data, reading), gamma=ModelOptions(gamma).gamma, by_participant=by_participant
    )
