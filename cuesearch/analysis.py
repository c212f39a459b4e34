"""Each participant's results, as pandas frames.

What a reader must know beside a result, such as a damaged log that was left out, is in the frame's
`attrs["notes"]`. The examples read the folder that this command makes:

    cuesearch simulate german-cities --participant s1 --strategy ttb --seed 1 --out example

The folder `group` has eight simulated people, from:

    cuesearch simulate time-pressure --people 8 --effect pressure=1.5 --seed 1 --out group
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

import pandas as pd

from cuesearch.arguments import DataSource, OneOrMoreNames, ReadKeywords, as_enum_member, as_names, as_study
from cuesearch_modeling.data.classifier_setup import load_setup
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.effects.on_measures.analysis import measures_by_level
from cuesearch_modeling.effects.on_measures.tables import MeasureTables
from cuesearch_modeling.models.catalog import ModelOptions
from cuesearch_modeling.models.toolbox import ErrorModel
from cuesearch_modeling.results import classifications, fits
from cuesearch_modeling.results.correspondence import correspondence_frame
from cuesearch_modeling.results.trial_classes import trial_classes_frame
from cuesearch_shared.strategies.user_strategies import StrategySource, load_user_strategies


def load(data: str | Path, **reading: Unpack[ReadKeywords]) -> Study:
    """Read data once, and return a study for any number of analyses.

    You can also give a path straight to any analysis, together with these keywords.

    Args:
        data: A session's log, a folder of logs, a trials table or an export.
        cues: The table of cues that belongs to a trials table. By default it is `cues.csv` beside it.
        stopping: When the people in a trials table were allowed to choose: "free" (the default),
            "after-first" or "forced".
        weights: Where the weighted sum gets its weights, as with the protocol's key `weights`. By default the
            study's own setting is used.
        trials: Analyses only these trials of each session, such as "121-168".
        participants: A table with a row for each participant, whose columns are added to the data.
        id_column: The column of that table that holds the IDs, if it is not `participant`.
        missing: One or more codes that stand for a missing value in tables, such as -99. "age=99" is a code
            in the column `age` alone, and "age=" says that all values of `age` are real.
        min_trials: Counts everyone with at least this many trials in group results, whether or not they
            finished, and excludes the others.
        blocks_of: Divides each person's trials into blocks of this many. You can then name `block` as a
            factor.
        with_training: Whether to analyse the trials of training blocks too.
        ignore_gaps: Whether gaps in a table's trial numbers, and unequal numbers of trials, are harmless, as
            with fillers or other tasks. Otherwise intervals allow for the missing trials.

    Example:
        >>> study = cuesearch.load("example", trials="1-50")
        >>> [(person.id, len(person.trials)) for person in study.participants]
        [('s1', 50)]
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
    """Fit models to each participant, and return a row for each participant and model.

    Args:
        data: A session's log, a folder of logs, a trials table, an export, or a study from `load`.
        models: The name of a model or a list of several, such as "ttb", "ttb+wadd" or "search-and-stop".
        gamma: Fixes how often a choice between two options follows the strategy, from 0.5 to 1. By default
            that is estimated.
        errors: How the strategies of a toolbox err. With "shared" they have one error rate, and with "each"
            they have their own. With "ordered", each errs more than the one named before it.
        share_prior: The Dirichlet prior on the shares of a toolbox's strategies. Give one number for all of
            them, or one for each.
        strategies: Strategies of your own. Give the path of a Python file, or a list of `Strategy` objects
            and functions of a pair. A dict gives each function a name.
        check: Whether to check that each model could have produced the person's choices (a posterior
            predictive check).
        by: One or more factors. Each person's trials at each level are then fitted separately.
        reading: Any keywords of `load`, such as `participants` or `min_trials`.

    Columns:
        log_evidence: How well the model predicted the person's data, as the log of its marginal likelihood.
            Higher is better.
        log_evidence_error: The standard error of `log_evidence`, for a model that had to be sampled.
        probability: The probability of this model, among the models that you named and that explain the same
            data.
        <parameter>: The estimate (posterior mean) of each of the model's parameters, such as `gamma`.
        share_<strategy>: The estimated share of the trials that the model gives to each of its strategies.
        order, order_probability: For a model with an order of the person's own, the most probable order of
            the cues, and its probability.
        predictive_match: With `--check`, the share of the person's choices that a simulation of the fitted
            model would match.
        predictive_p: With `--check`, the p-value of the check. A small value says that the model would hardly
            have produced these choices.

    Example:
        >>> fits = cuesearch.fit("example", ["ttb", "guess"])
        >>> fits.set_index("model")["probability"].idxmax()
        'ttb'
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
    """Compare models for each participant under four different priors on a toolbox's shares.

    The frame has the probabilities under each prior, and says whether the best model changes with the prior.

    Args:
        data: A session's log, a folder of logs, a trials table, an export, or a study from `load`.
        models: The names of the models to compare. At least one must be a toolbox, such as "ttb+wadd".
        strategies: Strategies of your own, as for `fit`.
        reading: Any keywords of `load`, such as `participants` or `min_trials`.

    Columns:
        prior_<number>: The model's probability if `--share-prior` is that number. A small number expects
            people to keep to one strategy, and a large one expects an even mixture.
        best_changes: Whether the person's most probable model depends on the prior.

    Example:
        >>> table = cuesearch.prior_sensitivity("example", ["guess", "ttb+wadd"])
        >>> sorted(set(table["model"]))
        ['guess', 'ttb+wadd']
    """
    return fits.sensitivity_frame(
        as_study(data, reading),
        as_names(models),
        ModelOptions(strategies=load_user_strategies(strategies).strategies),
    )


def cue_ranks(data: DataSource, model: str = "order:own", **reading: Unpack[ReadKeywords]) -> pd.DataFrame:
    """Return each person's most probable order of the cues, and each cue's probability of each rank.

    Args:
        data: A session's log, a folder of logs, a trials table, an export, or a study from `load`.
        model: "order:own" finds the order from the clicks, and "ttb-own" from the choices alone.
        reading: Any keywords of `load`, such as `participants` or `min_trials`.

    Columns:
        cue, place: A cue, and its place in the person's most probable order, from 1.
        rank_<number>: The probability that the cue has that place in the person's order.

    Example:
        >>> ranks = cuesearch.cue_ranks("example")
        >>> len(ranks)  # a row for each of the nine cues
        9
    """
    return fits.cue_ranks_frame(as_study(data, reading), model, ModelOptions())


def classify(
    data: DataSource,
    *,
    by: OneOrMoreNames = (),
    strategies: StrategySource = None,
    priors: str | Path | None = None,
    among: OneOrMoreNames = (),
    without: OneOrMoreNames = (),
    **reading: Unpack[ReadKeywords],
) -> pd.DataFrame:
    """Return each participant's classification after their last trial.

    Args:
        data: A session's log, a folder of logs, a trials table, an export, or a study from `load`.
        by: One or more factors. Each person's trials at each level are then classified separately.
        strategies: Strategies of your own, as for `fit`.
        priors: A file of priors that the function `priors` has made, in place of the built-in ones.
        among: The only strategies that people are classified as, such as `["ttb", "wadd", "guess"]`.
            Someone with another strategy gets the most similar of them or, if none fits, "none of these". By
            default the protocol's list is used if it has one, and "all" lifts that restriction.
        without: Evidence to leave out: "times", "confidence" or a list of both. They are used only where
            there are no clicks.
        reading: Any keywords of `load`, such as `participants` or `min_trials`.

    Columns:
        strategy: The verdict. It is `most_probable` if that has a probability of at least 0.9, and otherwise
            "undecided". For someone who finished no trial it is "no trials", and the other results are empty.
        report_as: The verdict in the words to report. Where this design cannot tell several labels apart, it
            names them together, as in "tallying or weighted additive". `strategy` has only the first of them.
        most_probable, probability: The most probable label, or "mixture" or "switched", and its probability.
        p_<label>, p_mixture, p_switched: The probability of each possible verdict, as in `p_take_the_best`.
            They sum to 1. With `--among`, only the labels that you named and "none of these" have columns.
        same_as: Other labels that this design cannot tell from `most_probable`. The verdict stands for them
            too.
        evidence: What the verdict rests on. It is `clicks` if there are any. Otherwise it is `choices`,
            followed by `times` and `confidence` if those were used.
        used_<label>: The estimated share of the person's trials on which they used that strategy.
        now, now_report_as, now_probability: The most probable label for the latest trial, the same in the
            words to report, and its probability.
        search, stopping, choice: Separate verdicts on the person's search rule, stopping rule and choice
            rule. Each has its own `_most_probable` and `_probability`.
        choices_only, choices_only_same_as: The verdict from the choices alone, and the labels that the
            choices cannot tell from it. It has `_most_probable` and `_probability` too.
        switch_probability: The probability of a lasting change of strategy, however few trials lie on one
            side of it. `p_switched` needs enough trials on both sides, so it can be lower.
        switch_trial, switch_trial_sd: If there was such a change, the estimate of the first trial after it,
            and the standard deviation of that estimate.
        switch_from_same_as, switch_to_same_as: Other labels that this design cannot tell from the most
            probable one on that side of the change.
        switch_from, switch_to: The label, or family of labels, before and after that change. Each is
            "undecided" unless its probability, given a change, is at least 0.9. Each has its own
            `_most_probable` and `_probability`.
        guessing_log10_bf: The evidence that the person guessed throughout, as the base-10 logarithm of a
            Bayes factor. 2 is 100 to 1 for guessing, and −2 is 100 to 1 against.
        accuracy: The share of the choices that were right.
        blind_share: The share of the trials that ended in a blind choice. That is a choice with no
            discriminating cue open. On a cell board, a choice is not blind if some cue was only partly open.
        payne_index: The direction of search on a cell board, as a mean over trials. It runs from −1 for cue
            by cue to 1 for option by option.
        curvature: For someone who chose gambles mostly by expected value, the exponent of their utility.
            Below 1, they avoid risk among gains.
        phi_a, phi_w: Two parameters of the model Search and Stop. `phi_a` is the share of trials decided by
            one reason, and `phi_w` is the share of searches that go by validity.
        gamma, order_slip, stop_slip: That model's rates of error. `gamma` is how often a choice follows the
            strategy, `order_slip` how often a click goes to a random cue, and `stop_slip` how often stopping
            is left to chance.
        choices_<parameter>: The same model's parameters, estimated from the choices alone.
        share_ttb, share_weighted, share_wadd: The shares of the trials that this model gives to
            take-the-best, to one reason in a weighted order, and to the weighted sum. Trials whose options
            are identical are left out, as in Figures 4 and 5 of van Ravenzwaaij et al. (2014).
        surprise_search, surprise_stop, surprise_choice: How badly the classification predicted the person's
            clicks, stops and choices. Each is minus the natural logarithm of the probability that it gave
            them beforehand, so 0 is a perfect prediction. `classify` gives the mean over trials, in which a
            trial with nothing to predict counts as 0.
        surprise_time, surprise_confidence: The same for the logarithm of the response time and for the rating
            of confidence. The mean is over the trials in which they were evidence.
        flags, flag_details: Reasons to look closer at this person's data, as short names and as sentences.
        notes: What the design cannot tell about this person, in sentences.

    Example:
        >>> people = cuesearch.classify("example")
        >>> people[["participant", "strategy"]].to_numpy().tolist()
        [['s1', 'take-the-best']]
    """
    study = as_study(data, reading).with_setup(load_setup(strategies, priors, among, without))
    return classifications.classification_frame(study.split_by(as_names(by)))


def measures(
    data: DataSource,
    *,
    within: OneOrMoreNames = (),
    between: OneOrMoreNames = (),
    covariates: OneOrMoreNames = (),
    measures: OneOrMoreNames = (),
    strategies: StrategySource = None,
    priors: str | Path | None = None,
    among: OneOrMoreNames = (),
    without: OneOrMoreNames = (),
    **reading: Unpack[ReadKeywords],
) -> MeasureTables:
    """Compare strategies, search, time, accuracy and earnings between the levels of factors.

    The result has three frames. `levels` has the mean at each level, `effects` has the differences and
    slopes, and `people` has each person's means.

    Args:
        data: A session's log, a folder of logs, a trials table, an export, or a study from `load`.
        within, between: The names of factors that vary within and between participants. If you name nothing,
            the protocol's factors are compared, or else the conditions. You can also name "first_difference"
            and, between participants, "verdict".
        covariates: The names of columns of numbers, such as "age".
        measures: The measures to analyse, such as "depth" or "used_take_the_best". By default all are.
        strategies: Strategies of your own, as for `fit`.
        priors, among, without: The settings of the classification, as for `classify`.
        reading: Any keywords of `load`, such as `participants` or `min_trials`.

    Columns:
        measure: The name of the measure, such as `depth` or `used_take_the_best`.
        term: What is compared. `pressure[high]` is the level high minus the reference level of pressure.
        effect: The size of that difference, in the measure's own unit. For a covariate it is the change for
            one standard deviation of the covariate. Its interval and `p` allow for timeouts, and for levels
            that lost unequal shares of their people.
        effect_least, effect_most: The lowest and the highest effect on a strategy's share, depending on what
            people did on the trials that timed out or are missing from a table. If they are filled, report
            this range in place of `effect`, which supposes that losing a trial has nothing to do with
            strategy. `mean` has such columns too, where a level needs them.
        t, df, p: The test of the effect. `p` is not corrected for the number of tests. `t` and `df` are empty
            for a strategy's share, which has no t-test.
        minus: The reference level that the term subtracts.
        capped_at: If it is filled, the effect is on response times that were capped at this many seconds,
            which is the shortest deadline.
        confounded_with: What else differs between the levels and changes the measure by itself, such as the
            number of options. If it is filled, the effect cannot tell whether people changed.
        mean: With `--show levels`, the mean over people at one level.
        value: With `--show people`, one person's mean at one level.

    Example:
        >>> result = cuesearch.measures("group", within="pressure", measures="depth")
        >>> bool(result.effects["effect"].item() < 0)  # fewer cues are opened under high pressure
        True
    """
    study = as_study(data, reading).with_setup(load_setup(strategies, priors, among, without))
    return measures_by_level(
        study, as_names(within), as_names(between), as_names(covariates), as_names(measures)
    )


def replay(
    data: DataSource,
    *,
    strategies: StrategySource = None,
    priors: str | Path | None = None,
    among: OneOrMoreNames = (),
    without: OneOrMoreNames = (),
    **reading: Unpack[ReadKeywords],
) -> pd.DataFrame:
    """Return each participant's classification after every trial, with the columns of `classify`.

    Args:
        data: A session's log, a folder of logs, a trials table, an export, or a study from `load`.
        strategies: Strategies of your own, as for `fit`.
        priors, among, without: The settings of the classification, as for `classify`.
        reading: Any keywords of `load`, such as `participants` or `min_trials`.

    Example:
        >>> trials = cuesearch.replay("example").set_index("trial")
        >>> trials.loc[[1, 100], "strategy"].tolist()
        ['undecided', 'take-the-best']
    """
    return classifications.replay_frame(
        as_study(data, reading).with_setup(load_setup(strategies, priors, among, without))
    )


def trial_classes(
    data: DataSource, model: str | None = None, *, gamma: float | None = None, **reading: Unpack[ReadKeywords]
) -> pd.DataFrame:
    """Return, for each trial, the probability that it was decided in each of three ways.

    These are the ways of the model Search and Stop: take-the-best, one reason in a weighted order, and the
    weighted sum.

    Args:
        data: A session's log, a folder of logs, a trials table, an export, or a study from `load`.
        model: By default, clicks are used where there are any. "search-and-stop" and "search-only" use the
            choices alone, as van Ravenzwaaij et al. (2014) did.
        gamma: Fixes how often a choice between two options follows the strategy, from 0.5 to 1. By default
            that is estimated.
        reading: Any keywords of `load`, such as `participants` or `min_trials`.

    Columns:
        p_ttb, p_weighted, p_wadd: The probability that this trial was decided by take-the-best, by one reason
            in a weighted order, and by the weighted sum.
        in_shares: Whether the trial counts towards `share_ttb`, `share_weighted` and `share_wadd`.

    Example:
        >>> len(cuesearch.trial_classes("example"))  # a row for each trial
        100
    """
    return trial_classes_frame(as_study(data, reading), model, ModelOptions(gamma).gamma)


def correspondence(
    data: DataSource,
    *,
    gamma: float | None = None,
    by_participant: bool = False,
    **reading: Unpack[ReadKeywords],
) -> pd.DataFrame:
    """Return how often each model matches people's choices, last cues and numbers of cues opened.

    These are Tables 2 and 3 of van Ravenzwaaij et al. (2014), for your data.

    Args:
        data: A session's log, a folder of logs, a trials table, an export, or a study from `load`.
        gamma: Fixes how often a choice between two options follows the strategy, from 0.5 to 1. By default
            that is estimated.
        by_participant: Whether to give rows for each person, and not the means over people.
        reading: Any keywords of `load`, such as `participants` or `min_trials`.

    Columns:
        accuracy: How often the model chooses the right option.
        choice, search, stop: How often the model makes the same choice as the person, ends its search on the
            same cue, and opens the same number of cues. The model was fitted to these very trials, so the
            numbers overstate how well it predicts.
        choice_ahead, search_ahead, stop_ahead: The same three, with each trial predicted from the earlier
            trials alone.

    Example:
        >>> table = cuesearch.correspondence("example")
        >>> bool(table["choice"].max() > 0.8)
        True
    """
    return correspondence_frame(
        as_study(data, reading), gamma=ModelOptions(gamma).gamma, by_participant=by_participant
    )
