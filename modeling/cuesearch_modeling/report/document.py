"""The report as a whole: its sections, its figures drawn, and the files."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from datetime import date
from importlib import resources
from pathlib import Path
from typing import Literal

import jinja2

from cuesearch_modeling.classify.classifier import trial_by_trial
from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.study import Study, protocol_name
from cuesearch_modeling.figures.pdf import as_pdf
from cuesearch_modeling.models.catalog import Options
from cuesearch_modeling.report import openings, people, toolboxes
from cuesearch_modeling.report.methods import REFERENCES, methods
from cuesearch_modeling.report.parts import FIGURE_NAMES, Figure, LeftOut, Part, Table, counted, listed
from cuesearch_modeling.report.search_and_stop import search_and_stop
from cuesearch_modeling.results.frames import Progress
from cuesearch_shared.classification import Classification
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.events import Kind
from cuesearch_shared.folders import write_file
from cuesearch_shared.headline import TrialLabel, trial_label

type FigureFormat = Literal["svg", "pdf"]
_FORMATS = ("svg", "pdf")


def write_report(
    study: Study,
    out: Path,
    *,
    gamma: float | None = None,
    figures: Path | None = None,
    figure_format: FigureFormat = "svg",
    progress: Progress = iter,
) -> None:
    """`progress` is called for each pass over the participants."""
    gamma = Options(gamma).gamma
    _prepare(study, out, figures, figure_format)
    sections = {title: list(parts) for title, parts in _sections(study, gamma, progress).items()}
    drawn = {
        part.name: part.drawing.svg()
        for part in itertools.chain(*sections.values())
        if isinstance(part, Figure)
    }
    template = (resources.files("cuesearch_modeling.report") / "report.html.jinja").read_text("utf-8")
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.tests["a"] = lambda part, name: type(part).__name__ == name
    kinds = Counter(person.kind for person in study.participants)
    page = environment.from_string(template).render(
        title=listed(sorted({_study_name(person) for person in study.participants})),
        today=date.today().isoformat(),
        people=counted(len(study.participants), "participant"),
        not_real=listed(
            [counted(n, f"{kind} session") for kind, n in kinds.items() if kind is not Kind.REAL]
        ),
        notes=study.notes,
        sections=sections,
        drawn=drawn,
        references=REFERENCES,
    )
    write_file(out, page.encode())
    if figures:
        _save_figures(drawn, figures, figure_format)


def _save_figures(drawn: Mapping[str, str], folder: Path, figure_format: FigureFormat) -> None:
    """An earlier report's figures go first, so that even a full disk leaves no mix of the two."""
    for name, extension in itertools.product(FIGURE_NAMES, _FORMATS):
        (folder / f"{name}.{extension}").unlink(missing_ok=True)
    for name, svg in drawn.items():
        write_file(
            folder / f"{name}.{figure_format}", as_pdf(svg) if figure_format == "pdf" else svg.encode()
        )


def _prepare(study: Study, out: Path, figures: Path | None, figure_format: str) -> None:
    """Before the slow part. No data file is named .html, so a slip of the hand cannot replace one."""
    is_data = any(out.resolve() == person.source.resolve() for person in study.participants)
    if is_data or out.is_dir() or out.resolve().suffix.lower() not in (".html", ".htm"):
        raise CuesearchError(f"The report cannot be written to {out}. Name a file such as report.html.")
    if figure_format not in _FORMATS:
        raise CuesearchError("Figures can be saved as svg or pdf.")
    for folder in filter(None, [out.parent, figures]):
        folder.mkdir(parents=True, exist_ok=True)


def _sections(study: Study, gamma: float | None, progress: Progress) -> dict[str, Iterable[Part]]:
    results: dict[Participant, Classification] = {}
    labels: dict[Participant, dict[int, TrialLabel]] = defaultdict(dict)
    for person in progress(study.participants):
        for trial, result in zip(person.trials, trial_by_trial(person), strict=True):
            results[person], labels[person][trial.number] = result, trial_label(result)
    by_group: dict[str, Iterable[Part]] = {
        **({"Openings": openings.openings(study)} if openings.on_cells(study) else {}),
        "Search and stopping": search_and_stop(study, results, gamma, progress),
        "Toolboxes": toolboxes.toolboxes(study, results, progress),
        "Groups": toolboxes.groups(study, results),
    }
    nobody = LeftOut("All results for groups", "Every participant is excluded or has no trial.")
    by_group = {title: list(parts) for title, parts in by_group.items()} if study.groups() else {}
    fitted = {title for title, parts in by_group.items() if any(isinstance(p, Figure | Table) for p in parts)}
    return {
        "Participants": people.participants(study, results),
        "Classifications": people.classifications(study, results),
        **({"Trial by trial": people.trials(study, results, labels)} if study.groups() else {}),
        **({"Switches": people.switches(results)} if results else {}),
        **(by_group or {"Groups": [nobody]}),
        "Methods": methods(study, results, gamma, toolboxes="Toolboxes" in fitted, groups="Groups" in fitted),
    }


def _study_name(person: Participant) -> str:
    """The protocol's name, or else that of the table's folder. A shared report never shows a whole path."""
    folder = person.source.resolve().parent
    if folder.name.casefold() == "data":  # as in every exported dataset
        folder = folder.parent
    return protocol_name(person) or folder.name
