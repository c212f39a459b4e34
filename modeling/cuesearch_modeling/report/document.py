"""The report as a whole: its page, its figures drawn, and the files."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from importlib import resources
from pathlib import Path
from typing import Literal

import jinja2
from markupsafe import Markup

from cuesearch_modeling.data.participant import Participant, protocol_name
from cuesearch_modeling.data.session_notes import SessionNote, session_notes
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.figures.pdf import svg_as_pdf
from cuesearch_modeling.figures.text_direction import HtmlIsolator
from cuesearch_modeling.groups.fit import ProgressCallback, ignore_progress
from cuesearch_modeling.models.catalog import ModelOptions
from cuesearch_modeling.report.answers import plan_analyses
from cuesearch_modeling.report.outline import build_sections
from cuesearch_modeling.report.parts import FIGURE_NAME, Figure, LeftOut, format_count, join_words
from cuesearch_modeling.report.question import ReportRequest
from cuesearch_modeling.report.sections.methods import REFERENCES
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.files.folders import write_file
from cuesearch_shared.session.events import SessionKind

type FigureFormat = Literal["svg", "pdf"]
_FORMATS = ("svg", "pdf")
_LONGEST_UNBROKEN_WORD = 16  # characters, in a table. The report's own words are no longer


def write_report(
    study: Study,
    out: Path,
    request: ReportRequest | None = None,
    *,
    figures: Path | None = None,
    figure_format: FigureFormat = "svg",
    watch: ProgressCallback = ignore_progress,
) -> list[str]:
    """Returns a warning for each fit that did not converge. The report says so in that fit's place."""
    request = request or ReportRequest()
    ModelOptions(request.gamma)  # which refuses one that is out of range
    asked, unasked = plan_analyses(study, request)
    _prepare(study, out, figures, figure_format)
    damaged: list[str] = []
    notes = session_notes(study, damaged)
    study = replace(study, notes=tuple(dict.fromkeys([*study.notes, *damaged])))
    answer, details = build_sections(study, notes, request, asked, unasked, watch)
    parts = [part for section in (*answer.values(), *details.values()) for part in section]
    drawn = {part.name: part.drawing.to_svg() for part in parts if isinstance(part, Figure)}
    template = (resources.files("cuesearch_modeling.report") / "report.html.jinja").read_text("utf-8")
    kinds = Counter(person.kind for person in study.participants)
    environment = _environment(_users_texts(study, notes))
    page = environment.from_string(template).render(
        title=join_words(sorted({_study_name(person) for person in study.participants})),
        today=date.today().isoformat(),
        people=format_count(len(study.participants), "participant"),
        not_real=join_words(
            [format_count(n, f"{kind} session") for kind, n in kinds.items() if kind is not SessionKind.REAL]
        ),
        sections=answer | details,
        first_detail=next(iter(details)),
        drawn=drawn,
        references=REFERENCES,
    )
    write_file(out, page.encode())
    if figures:
        _save_figures(drawn, figures, figure_format)
    return [f"{part.what}: {part.reason}" for part in parts if isinstance(part, LeftOut) and part.is_failure]


def _environment(users_texts: Iterable[str]) -> jinja2.Environment:
    """Return the template's environment, which escapes every text and isolates the users' part of it."""
    isolator = HtmlIsolator(users_texts)

    def as_html(value: object) -> Markup:
        return value if isinstance(value, Markup) else isolator.to_html(str(value))

    environment = jinja2.Environment(
        autoescape=True,
        finalize=as_html,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["a"] = lambda part, name: type(part).__name__ == name
    environment.tests["with_long_word"] = _has_long_word
    return environment


def _has_long_word(text: str) -> bool:
    return any(len(word) > _LONGEST_UNBROKEN_WORD for word in text.split())


def _users_texts(study: Study, notes: Sequence[SessionNote]) -> Iterator[str]:
    """Yield what the researcher named or typed, and the report may quote."""
    yield from (note.text for note in notes)
    for person in study.participants:
        yield from (person.id, person.condition, _study_name(person), *person.excluded)
        yield from (cue.label for cue in person.task.cues.definitions)
        yield from (strategy.label for strategy in person.task.user_strategies)
        for columns in (person.columns, *(trial.columns for trial in person.trials)):
            for name, value in columns.items():
                yield from (name, value.text)


def _save_figures(drawn: Mapping[str, str], folder: Path, figure_format: FigureFormat) -> None:
    """An earlier report's figures go first, so that even a full disk leaves no mix of the two."""
    for file in list(folder.iterdir()):
        if FIGURE_NAME.fullmatch(file.stem) and file.suffix[1:] in _FORMATS:
            file.unlink()
    for name, svg in drawn.items():
        write_file(
            folder / f"{name}.{figure_format}", svg_as_pdf(svg) if figure_format == "pdf" else svg.encode()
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


def _study_name(person: Participant) -> str:
    """The protocol's name, or else that of the table's folder. A shared report never shows a whole path."""
    folder = person.source.resolve().parent
    if folder.name.casefold() == "data":  # as in every exported dataset
        folder = folder.parent
    return protocol_name(person) or folder.name
