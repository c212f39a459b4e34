"""The section with the tables and figures of van Ravenzwaaij et al. (2014)."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.figures.shares import MixtureShares, identifiable_shares
from cuesearch_modeling.figures.study import stacked_strategies_figure
from cuesearch_modeling.report.parts import (
    Figure,
    LeftOut,
    ReportPart,
    Table,
    format_percentage,
    join_words,
    not_drawn_note,
)
from cuesearch_modeling.report.sections.people import (
    TWO_BARS_NOTE,
    ClassificationByPerson,
    report_palette,
    split_at_switch,
)
from cuesearch_modeling.results.correspondence import correspondence_frame
from cuesearch_modeling.results.frames import Progress
from cuesearch_shared.protocol.schema import Stopping
from cuesearch_shared.wire.classification import Classification

_PAPER = "van Ravenzwaaij et al. (2014)"
_ROWS = {
    "search-only": "Search Only",
    "search-and-stop": "Search and Stop",
    "ttb": "Take-the-best",
    "ttb-d": "One reason, by discrimination",
    "wadd": "Weighted additive",
    "best heuristic": "Each person's best heuristic",
    "chance": "Chance",
    "participants": "Participants",
}
_FIGURES = {"search-only": 4, "search-and-stop": 5}
_MEASURES = ("choice", "search", "stop")
FORCED_STOPPING_NOTE = "Under forced stopping nobody could open more than the first discriminating cue."


def search_and_stop_section(
    study: Study, results: ClassificationByPerson, gamma: float | None, progress: Progress
) -> Iterator[ReportPart]:
    yield from _tables(study, gamma, progress)
    groups = study.groups()
    yield _shares("search-only", "under Search Only", groups, results, gamma)
    yield _shares("search-and-stop", "under Search and Stop", groups, results, gamma)
    if any(person.task.has_clicks for people in groups.values() for person in people):
        yield _shares(None, "given the clicks", groups, results, gamma)


def _tables(study: Study, gamma: float | None, progress: Progress) -> Iterator[ReportPart]:
    frame = correspondence_frame(study, gamma=gamma, progress=progress)
    if frame.empty:
        yield LeftOut("Accuracy and correspondence", "No choice was between options that a cue tells apart.")
        return
    rows = frame.to_dict("records")
    among = "Means over participants, on the trials with a discriminating cue."
    left_out = " ".join(note for note in frame.attrs["notes"] if " is left out: " in note)
    if set(frame["model"]) <= {"chance", "participants"}:
        yield LeftOut("Accuracy and correspondence", left_out)
        return
    among = f"{among} {left_out}".strip()
    errors = "estimated for each participant" if gamma is None else f"fixed at {gamma:g}"
    forced = any(person.task.stopping is Stopping.FORCED for person in study.participants)
    if frame["accuracy"].isna().all():
        yield LeftOut(f"Accuracy (Table 2 of {_PAPER})", "The data do not say which option was right.")
    else:
        yield Table(
            "Accuracy of the models and of the participants",
            ["Group", "Model", "Right answers, %"],
            [
                [row["condition"], _ROWS.get(row["model"], row["model"]), format_percentage(row["accuracy"])]
                for row in rows
            ],
            words=2,
            note=f"After Table 2 of {_PAPER}. {among} Search Only and Search and Stop include errors of "
            f"execution, with gamma {errors}; the heuristics are followed without error."
            + (f" {FORCED_STOPPING_NOTE} Models that need more are left out there." if forced else ""),
        )
    columns = [*_MEASURES, *(f"{measure}_ahead" for measure in _MEASURES)]
    yield Table(
        "Correspondence between the models and what participants did, in percent",
        ["Group", "Model", *[measure.capitalize() for measure in _MEASURES] * 2],
        [
            [
                row["condition"],
                _ROWS.get(row["model"], row["model"]),
                *(format_percentage(row[c]) for c in columns),
            ]
            for row in rows
            if row["model"] != "participants"
        ],
        words=2,
        spans=[("", 2), ("Fit", 3), ("One trial ahead", 3)],
        note=f"After Table 3 of {_PAPER}. {among} The models see choices only, and are asked for the option "
        "chosen (choice), the last cue opened (search) and the number of cues opened (stop). Fit, as in that "
        "paper, conditions on each trial's own choice: it describes the data and overstates prediction. One "
        "trial ahead uses only the earlier trials. A dash: not recorded, or decided by the task.",
    )


def _shares_of(
    person: Participant, result: Classification, model: str | None, gamma: float | None
) -> MixtureShares:
    if model == "search-and-stop" and person.task.stopping is Stopping.FORCED:
        return MixtureShares(caveats=(FORCED_STOPPING_NOTE,))
    if model is None and not person.task.has_clicks:
        return MixtureShares(caveats=("Their data have no clicks.",))
    return identifiable_shares(person, result, model, gamma)


def _shares(
    model: str | None,
    under: str,
    groups: Mapping[str, list[Participant]],
    results: ClassificationByPerson,
    gamma: float | None,
) -> ReportPart:
    """With no `model`, the mixture that sees the clicks."""
    drawn: dict[str, dict[str, Mapping[str, float]]] = defaultdict(dict)
    caveats: dict[str, list[str]] = defaultdict(list)
    missing: dict[str, list[str]] = defaultdict(list)
    in_two = False
    for group, people in groups.items():
        for whole in people:
            for person in split_at_switch(whole, results[whole]):
                shares = _shares_of(person, results[whole], model, gamma)
                if shares.by_label:
                    drawn[group][person.id] = shares.by_label
                    in_two |= person is not whole
                for caveat in shares.caveats:
                    (caveats if shares.by_label else missing)[caveat].append(person.id)
    if not drawn:
        source = f" (Figure {_FIGURES[model]} of {_PAPER})" if model else ""
        return LeftOut(f"Shares of trials {under}{source}", " ".join(missing))
    everyone = sum(map(len, drawn.values()))
    sentences = [
        f"From choices alone, after Figure {_FIGURES[model]} of {_PAPER}."
        if model
        else "Here the mixture also sees which cues were opened, and in what order.",
        "Each trial whose options differ is divided among the strategies by their posterior probabilities, "
        "so a share is the best that this model can offer, and no proof of fit.",
        *([TWO_BARS_NOTE] if in_two else []),
        *(
            caveat if len(ids) == everyone else f"{join_words(ids)}: {caveat}"
            for caveat, ids in caveats.items()
        ),
    ]
    return Figure(
        f"shares-{model or 'clicks'}",
        f"Shares of trials {under}",
        stacked_strategies_figure(drawn, "Share of trials", report_palette(results)),
        " ".join(sentences) + not_drawn_note(missing),
    )
