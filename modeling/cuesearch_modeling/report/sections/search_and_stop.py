"""The section with the tables and figures of van Ravenzwaaij et al. (2014)."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import pandas as pd

from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.figures.study import stacked_strategies_figure
from cuesearch_modeling.report.classified_people import (
    TWO_BARS_NOTE,
    ClassificationByPerson,
    report_palette,
    split_at_switch,
)
from cuesearch_modeling.report.formatting import format_percentage, join_words, not_drawn_note
from cuesearch_modeling.report.group_fits import PUBLISHED_MIXTURES
from cuesearch_modeling.report.mixture_shares import MixtureShares, identifiable_shares
from cuesearch_modeling.report.parts import Figure, LeftOut, ReportPart, ReportTable
from cuesearch_modeling.report.question import any_forced_stopping
from cuesearch_modeling.results.correspondence import correspondence_frame
from cuesearch_modeling.results.frames import Progress, frame_notes
from cuesearch_modeling.results.weights_check import (
    BetterWeights,
    has_weighted_sum,
    marked_name,
    weights_cautions,
)
from cuesearch_shared.notes import NoteKind
from cuesearch_shared.protocol.schema import Stopping
from cuesearch_shared.wire.classification import Classification

FORCED_STOPPING_NOTE = "Under forced stopping nobody could open more than the first discriminating cue."

_PAPER = "van Ravenzwaaij et al. (2014)"
_FIGURE_IN_PAPER = {"search-only": 4, "search-and-stop": 5}
_MODEL_TITLES = {
    **PUBLISHED_MIXTURES,
    "ttb": "Take-the-best",
    "ttb-d": "One reason, by discrimination",
    "wadd": "Weighted additive",
    "best heuristic": "Each person's best heuristic",
    "chance": "Chance",
    "participants": "Participants",
}
_CORRESPONDENCE_MEASURES = ("choice", "search", "stop")


def search_and_stop_section(
    study: Study,
    results: ClassificationByPerson,
    better: BetterWeights,
    gamma: float | None,
    progress: Progress,
) -> Iterator[ReportPart]:
    """Yield the paper's tables of accuracy and correspondence, and its figures of the shares of trials.

    `gamma` fixes the accuracy of execution. If it is None, it is estimated for each participant.
    """
    yield from weights_cautions(better)
    yield from _tables(study, better, gamma, progress)
    groups = study.groups()
    for model, title in PUBLISHED_MIXTURES.items():
        named = {
            marked_name(group, group in better and has_weighted_sum(model)): people
            for group, people in groups.items()
        }
        yield _shares_figure(model, f"Shares of trials under {title}", named, results, gamma)
    if any(person.task.has_clicks for people in groups.values() for person in people):
        yield _shares_figure(None, "Shares of trials given the clicks", groups, results, gamma)


def _tables(study: Study, better: BetterWeights, gamma: float | None, progress: Progress) -> list[ReportPart]:
    """Return the tables of accuracy and of correspondence, or the reason that there are none."""
    frame = correspondence_frame(study, gamma=gamma, progress=progress)
    if frame.empty:
        reason = "No choice was between options that a cue tells apart."
        return [LeftOut("Accuracy and correspondence", reason)]
    notes_on_models = [note for note in frame_notes(frame) if note not in study.notes]
    omissions = " ".join(note for note in notes_on_models if note.kind is NoteKind.OMISSION)
    has_only_baselines = set(frame["model"]) <= {"chance", "participants"}
    if has_only_baselines:
        return [LeftOut("Accuracy and correspondence", omissions)]
    frame["condition"] = [
        marked_name(group, group in better and (has_weighted_sum(model) or model == "best heuristic"))
        for group, model in zip(frame["condition"], frame["model"], strict=True)
    ]
    basis = f"Means over participants, on the trials with a discriminating cue. {omissions}".strip()
    return [_accuracy_table(study, frame, basis, gamma), _correspondence_table(frame, basis)]


def _model_title(model: str) -> str:
    return _MODEL_TITLES.get(model, model)


def _accuracy_table(
    study: Study, frame: pd.DataFrame, basis: str, gamma: float | None
) -> ReportTable | LeftOut:
    """Return the paper's Table 2. `basis` says in words what the means are over."""
    if frame["accuracy"].isna().all():
        return LeftOut(f"Accuracy (Table 2 of {_PAPER})", "The data do not say which option was right.")
    rows = [
        [row["condition"], _model_title(row["model"]), format_percentage(row["accuracy"])]
        for row in frame.to_dict("records")
    ]
    gamma_source = "estimated for each participant" if gamma is None else f"fixed at {gamma:g}"
    note = (
        f"After Table 2 of {_PAPER}. {basis} Search Only and Search and Stop include errors of "
        f"execution, with gamma {gamma_source}; the heuristics are followed without error."
    )
    if any_forced_stopping(study.participants):
        note += f" {FORCED_STOPPING_NOTE} Models that need more are left out there."
    title = "Accuracy of the models and of the participants"
    return ReportTable(title, ["Group", "Model", "Right choices, %"], rows, text_columns=2, note=note)


def _correspondence_table(frame: pd.DataFrame, basis: str) -> ReportTable:
    """Return the paper's Table 3, with predictions beside its fits. `basis` says what the means are over."""
    columns = [*_CORRESPONDENCE_MEASURES, *(f"{measure}_ahead" for measure in _CORRESPONDENCE_MEASURES)]
    rows = []
    for row in frame.to_dict("records"):
        if row["model"] != "participants":
            percentages = [format_percentage(row[column]) for column in columns]
            rows.append([row["condition"], _model_title(row["model"]), *percentages])
    measure_headings = [measure.capitalize() for measure in _CORRESPONDENCE_MEASURES]
    return ReportTable(
        "Correspondence between the models and what participants did, in percent",
        ["Group", "Model", *measure_headings, *measure_headings],
        rows,
        text_columns=2,
        spans=[("", 2), ("Fit", 3), ("One trial ahead", 3)],
        note=f"After Table 3 of {_PAPER}. {basis} The models see choices alone, and are asked for the option "
        "chosen (choice), the last cue opened (search) and the number of cues opened (stop). Fit, as in that "
        "paper, conditions on each trial's own choice: it describes the data and overstates prediction. One "
        "trial ahead uses only the earlier trials. A dash: not recorded, or decided by the task.",
    )


def _shares_figure(
    model: str | None,
    title: str,
    groups: Mapping[str, Sequence[Participant]],
    results: ClassificationByPerson,
    gamma: float | None,
) -> Figure | LeftOut:
    """Return the figure of everyone's shares of trials under a mixture, or why nobody can be drawn.

    A `model` of None stands for the mixture that sees the clicks, whichever suits each person's task.
    """
    shares_by_group: dict[str, dict[str, Mapping[str, float]]] = defaultdict(dict)
    drawn_ids_by_caveat: dict[str, list[str]] = defaultdict(list)
    missing_ids_by_reason: dict[str, list[str]] = defaultdict(list)
    has_split_bars = False
    for group, people in groups.items():
        for person in people:
            for part in split_at_switch(person, results[person]):
                shares = _participant_shares(part, results[person], model, gamma)
                if shares.by_label:
                    shares_by_group[group][part.id] = shares.by_label
                    has_split_bars |= part is not person
                    for caveat in shares.caveats:
                        drawn_ids_by_caveat[caveat].append(part.id)
                else:
                    for reason in shares.caveats:
                        missing_ids_by_reason[reason].append(part.id)
    if not shares_by_group:
        source = f" (Figure {_FIGURE_IN_PAPER[model]} of {_PAPER})" if model else ""
        return LeftOut(title + source, " ".join(missing_ids_by_reason))

    sentences = [_explain_shares(model)]
    if has_split_bars:
        sentences.append(TWO_BARS_NOTE)
    bar_count = sum(map(len, shares_by_group.values()))
    for caveat, ids in drawn_ids_by_caveat.items():
        sentences.append(caveat if len(ids) == bar_count else f"{join_words(ids)}: {caveat}")
    return Figure(
        f"shares-{model or 'clicks'}",
        title,
        partial(stacked_strategies_figure, shares_by_group, "Share of trials", report_palette(results)),
        " ".join(sentences) + not_drawn_note(missing_ids_by_reason),
    )


def _participant_shares(
    person: Participant, result: Classification, model: str | None, gamma: float | None
) -> MixtureShares:
    """Return the participant's shares, or only a caveat if their task rules the mixture out.

    A `model` of None stands for the mixture that sees the clicks.
    """
    if model == "search-and-stop" and person.task.stopping is Stopping.FORCED:
        return MixtureShares(caveats=(FORCED_STOPPING_NOTE,))
    if model is None and not person.task.has_clicks:
        return MixtureShares(caveats=("Their data have no clicks.",))
    return identifiable_shares(person, result, model, gamma)


def _explain_shares(model: str | None) -> str:
    """Return the beginning of the note below a figure of shares. None is the mixture that sees the clicks."""
    if model:
        source = f"From choices alone, after Figure {_FIGURE_IN_PAPER[model]} of {_PAPER}."
    else:
        source = "Here the model also sees which cues were opened, and in what order."
    return (
        f"{source} Each trial whose options differ is divided among the strategies by their posterior "
        "probabilities, so a share is the best that this model can offer, and no proof of fit."
    )
