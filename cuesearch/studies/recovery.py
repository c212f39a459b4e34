"""Would this protocol find out people's strategies? Simulated people go through it and are classified."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

from cuesearch_experiment.recording.enrolment import condition_named
from cuesearch_experiment.simulation.behaviour import Behaviour, behaviour_named
from cuesearch_experiment.simulation.participant import simulate_session
from cuesearch_modeling.classify.classifier import Classifier
from cuesearch_modeling.classify.live import LiveClassifier
from cuesearch_modeling.data.participant import Task, Trial
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.loading.cue_tables.cue_table import cue_statistics
from cuesearch_shared.loading.protocol_folder import load_protocol
from cuesearch_shared.protocol.schema import Protocol, Reveal, Stopping, Weights
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.strategies.built_in import PERSONAL_ORDER, TAKE_THE_BEST, verdict_words
from cuesearch_shared.strategies.strategy import Strategy
from cuesearch_shared.strategies.user_strategies import StrategySource, load_user_strategies
from cuesearch_shared.warnings import collect_warnings
from cuesearch_shared.wire.classification import UNDECIDED, Classification
from cuesearch_shared.wire.messages import Classified

MAX_PEOPLE = 10_000
REQUIRED_ACCURACY = 0.9  # of the simulated people must have the right verdict, for the trials to be enough
_CHECKPOINTS = (
    1,
    2,
    3,
    4,
    5,
    6,
    8,
    10,
    12,
    15,
    20,
    25,
    30,
    40,
    50,
    60,
    80,
    100,
    150,
    200,
    300,
    500,
    1000,
    2000,
)


@dataclass(frozen=True)
class Recovery:
    """All of it is about simulated people.

    `people` has a row for each person, kind of evidence and checked trial. `confusion` counts their final
    verdicts, and `summary` gives the error rates and the trials needed. `cues` sets the cue statistics that
    people met beside those that the board states, which differ where the session is steered.
    """

    people: pd.DataFrame
    confusion: pd.DataFrame
    summary: pd.DataFrame
    cues: pd.DataFrame
    steered: bool


def recover(
    protocol: str | Path | Protocol,
    strategies: Sequence[str] = (),
    *,
    own: StrategySource = None,
    people: int = 20,
    condition: str | None = None,
    trials: int | None = None,
    slip: float | None = None,
    gamma: float = 0.95,
    seed: int = 0,
    jobs: int = -1,
    progress: Callable[..., Iterable[Any]] | None = None,
) -> Recovery:
    """Simulate `people` of each strategy, with that slip in order and stopping and that accuracy.

    The slip is for each cue: by default 0.1, and less with more than 9 cues.
    The first condition is used unless `condition` names another, and `trials` ends each session early.
    `own` are strategies of your own, as for `fit`.

    Columns:
        evidence, simulated, truth: from clicks or choices, the strategy, and the only label that is right.
        right, wrong, undecided, timed_out: shares of verdicts, and of trials.
        trials_needed: from which on 90% are right.
        stopped_when_sure, mean_trials, wrong_when_stopped: under `stop_when_sure`.
    """
    check_error_rates(slip, gamma)
    if not 1 <= people <= MAX_PEOPLE:
        raise CuesearchError(f"Simulate 1 to {MAX_PEOPLE:,} people.")
    yours = load_user_strategies(own).strategies
    with collect_warnings() as notes:
        conditions = (
            [protocol] if isinstance(protocol, Protocol) else load_protocol(protocol, user_strategies=yours)
        )
    chosen = conditions[0] if condition is None else condition_named(conditions, condition)
    behaviours = {
        name: behaviour_named(name, user_strategies=yours).with_errors(
            order_slip=slip, stop_slip=slip, gamma=gamma
        )
        for name in strategies or [*_usual_strategies(chosen), *(each.name for each in yours)]
    }
    for behaviour in behaviours.values():
        behaviour.check(chosen)
    cases = [(name, behaviour) for name, behaviour in behaviours.items() for _ in range(people)]
    # In another process the rules of a strategy of one's own would be copies, and so no longer built in.
    results = joblib.Parallel(1 if yours else jobs, return_as="generator")(
        joblib.delayed(_simulate_and_classify)(
            chosen, name, behaviour, seed * len(cases) + number, trials, yours
        )
        for number, (name, behaviour) in enumerate(cases)
    )
    verdicts, met = zip(*(progress(results, total=len(cases)) if progress else results), strict=True)
    frame = pd.DataFrame([row for rows in verdicts for row in rows])
    final = frame[frame["final"]]
    confusion = final.groupby(["evidence", "simulated", "verdict"], sort=False).size().unstack(fill_value=0)
    order = [label for label in verdict_words(yours) if label in confusion]
    summary = _summarize(frame)
    summary.attrs["notes"] = notes
    confusion = confusion.reindex(pd.MultiIndex.from_frame(summary[["evidence", "simulated"]]))[order]
    return Recovery(
        frame,
        confusion.rename_axis(columns=None).reset_index(),
        summary,
        _cue_statistics_frame(chosen, met),
        chosen.steering.changes_trials,
    )


def check_error_rates(slip: float | None, gamma: float) -> None:
    if not (0 <= (slip or 0) <= 1 and 0.5 <= gamma <= 1):
        raise CuesearchError("Simulated people have a slip of 0 to 1, and a gamma of 0.5 to 1.")


def _usual_strategies(protocol: Protocol) -> list[str]:
    if protocol.board.stopping is Stopping.FORCED:
        return ["ttb", "ttb-d", "ttb-weighted", "ttb-own", "guess"]
    if protocol.board.reveal is not Reveal.ROW and protocol.option_count > 2:
        return [
            "lexicographic",
            "eba",
            "satisficing",
            "good-enough",
            "equal-weights",
            "wadd-by-option",
            "guess",
        ]
    others = ["tally"] if protocol.board.reveal is Reveal.OPEN else ["ttb-own", "threshold"]
    return ["ttb", "wadd", "search-and-stop", *others, "guess"]


def in_process_classifier(
    results: list[Classification], user_strategies: tuple[Strategy, ...] = ()
) -> Callable[[Session], Classified]:
    """The service's part in one simulated session. Each classification is added to `results`."""
    follower = cache(LiveClassifier)

    def classify(session: Session) -> Classified:
        message = follower(session, user_strategies).next_trial()
        results.append(message.classification)
        return message

    return classify


def _simulate_and_classify(
    protocol: Protocol,
    name: str,
    behaviour: Behaviour,
    seed: int,
    trials: int | None,
    own: tuple[Strategy, ...],
) -> tuple[list[dict[str, object]], list[tuple[float | None, float]]]:
    steered, results = protocol.steering.changes_trials, list[Classification]()
    session = simulate_session(
        protocol,
        behaviour,
        seed,
        trials=trials,
        classify=in_process_classifier(results, own) if steered else None,
    )
    last = len(session.trials)
    rows: list[dict[str, object]] = []
    for result in (
        [r for r in results if r.trials in (*_CHECKPOINTS, last)]
        if steered
        else _classify_at_checkpoints(session, own)
    ):
        answers = {"clicks": result.strategy} if result.from_clicks else {}
        for evidence, answer in (answers | {"choices": result.choices_only}).items():
            rows.append(
                {
                    "evidence": evidence,
                    "simulated": name,
                    "seed": seed,
                    "truth": _true_label(behaviour, session),
                    "trial": result.trials,
                    "final": result.trials == last,
                    "verdict": answer.verdict,
                    "most_probable": answer.best,
                    "probability": answer.probability,
                    "timed_out": sum(trial.timed_out for trial in session.trials) / last,
                    "stopped_as": session.sure_reached.strategy
                    if session.sure_reached and answer is result.strategy
                    else None,
                }
            )
    items = [trial.item for trial in session.trials]
    return rows, [cue_statistics(cue, index, items) for index, cue in enumerate(protocol.cues)]


def _true_label(behaviour: Behaviour, session: Session) -> str:
    """To take the best cue by weights that nobody else knows is to search in an order of one's own."""
    is_private = session.weighting is Weights.INFERRED and session.cues[0].validity is None
    return PERSONAL_ORDER.label if is_private and behaviour.label == TAKE_THE_BEST.label else behaviour.label


def _classify_at_checkpoints(session: Session, own: tuple[Strategy, ...]) -> Iterator[Classification]:
    classifier = Classifier(replace(Task.from_session(session), user_strategies=own))
    for trial in session.trials:
        classifier.observe(Trial.from_state(trial))
        if trial.number in _CHECKPOINTS or trial is session.trials[-1]:
            yield classifier.classification()


def _summarize(frame: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for _, own in frame.groupby(["evidence", "simulated"], sort=False):
        final, truth = own[own["final"]], own["truth"].iloc[0]
        # Someone whose session has ended keeps their last verdict.
        verdicts = own.pivot(index="trial", columns="seed", values="verdict").ffill().fillna(UNDECIDED)
        enough = ((verdicts == truth).mean(axis=1) >= REQUIRED_ACCURACY)[::-1].cummin()
        row = {
            **final.iloc[0][["evidence", "simulated", "truth"]],
            "right": (final["verdict"] == truth).mean(),
            "wrong": (~final["verdict"].isin([truth, UNDECIDED])).mean(),
            "undecided": (final["verdict"] == UNDECIDED).mean(),
            "trials_needed": enough.index[enough].min() if enough.any() else None,
        }
        if frame["timed_out"].any():
            row["timed_out"] = final["timed_out"].mean()
        if frame["stopped_as"].notna().any() and own["evidence"].iloc[0] == frame["evidence"].iloc[0]:
            stopped = final["stopped_as"].dropna()
            row |= {"stopped_when_sure": len(stopped) / len(final), "mean_trials": final["trial"].mean()}
            row |= {"wrong_when_stopped": (stopped != truth).mean()}
        rows.append(row)
    summary = pd.DataFrame(rows).astype({"trials_needed": "Int64"})
    return summary.sort_values(
        "evidence", key=lambda names: names != "clicks", kind="stable", ignore_index=True
    )


def _cue_statistics_frame(
    protocol: Protocol, met: Sequence[list[tuple[float | None, float]]]
) -> pd.DataFrame:
    means = np.ma.masked_invalid(np.array(met, dtype=float)).mean(axis=0).filled(np.nan)
    return pd.DataFrame(
        {
            "cue": [cue.name for cue in protocol.cues],
            "validity": [cue.validity for cue in protocol.cues],
            "validity_met": means[:, 0],
            "discrimination": [cue.discrimination for cue in protocol.cues],
            "discrimination_met": means[:, 1],
        }
    )
