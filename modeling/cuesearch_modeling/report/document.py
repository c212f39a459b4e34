"""Writes the report: fills the HTML template with the sections, and saves the page and its figures."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from importlib import resources
from pathlib import Path

import jinja2
from markupsafe import Markup

from cuesearch_modeling.data.participant import Participant, protocol_name
from cuesearch_modeling.data.session_notes import SessionNote, session_notes
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.effects.verdicts import with_verdicts
from cuesearch_modeling.figures.files import FIGURE_FORMATS, FigureOptions, figure_file
from cuesearch_modeling.figures.style import Palette, strategy_palette
from cuesearch_modeling.figures.text_direction import HtmlIsolator
from cuesearch_modeling.groups.fit import ProgressCallback, ignore_progress
from cuesearch_modeling.models.catalog import ModelOptions
from cuesearch_modeling.report.analyses import plan_analyses
from cuesearch_modeling.report.formatting import format_count, join_words
from cuesearch_modeling.report.outline import ReportOutline, build_outline
from cuesearch_modeling.report.parts import (
    FIGURE_NAME,
    Figure,
    Finding,
    Heading,
    Headline,
    LeftOut,
    Notes,
    ReportTable,
    SideBySide,
    TitledParagraph,
)
from cuesearch_modeling.report.prose.sample import describe_sessions_not_real
from cuesearch_modeling.report.question import ReportRequest
from cuesearch_modeling.report.sections.methods import references
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.files.atomic import write_file
from cuesearch_shared.notes import caution
from cuesearch_shared.session.events import SessionKind

_LONGEST_UNBROKEN_WORD = 16  # characters, in a table. None of the report's own words is longer


def write_report(
    study: Study,
    out: Path,
    request: ReportRequest | None = None,
    *,
    figures: Path | None = None,
    figure_options: FigureOptions | None = None,
    on_progress: ProgressCallback = ignore_progress,
) -> list[str]:
    """Write the report to `out` and, if a folder `figures` is given, each figure to a file in it.

    Returns a warning for each fit that did not converge. The report also says so in that fit's place.
    """
    # Whatever can be refused is refused before the slow analyses begin.
    request = request or ReportRequest()
    ModelOptions(request.gamma)  # refuses a gamma that is out of range
    study = with_verdicts(study.with_named_factors() if request.question else study, request.question)
    plans, not_planned = plan_analyses(study, request)
    _prepare_output(study, out, figures)

    damage_warnings: list[str] = []
    notes = session_notes(study, damage_warnings)  # which appends to that list
    study = replace(study, notes=tuple(dict.fromkeys([*study.notes, *map(caution, damage_warnings)])))
    outline = build_outline(study, notes, request, plans, not_planned, on_progress)

    svgs = {figure.name: figure.draw().to_svg() for figure in outline.figures}
    write_file(out, _render_page(study, notes, outline, svgs).encode())
    if figures:
        palette = strategy_palette(study.participants[0].task.user_strategies)
        _save_figures(outline.figures, figures, figure_options or FigureOptions(), palette)
    failures = [part for part in outline.parts if isinstance(part, LeftOut) and part.is_failure]
    return [f"{failure.what}: {failure.reason}" for failure in failures]


def _prepare_output(study: Study, out: Path, figures: Path | None) -> None:
    """Refuse an unsuitable file name, and create the folders to write to.

    No data file is named .html, so a mistyped name cannot replace one.
    """
    is_data_file = any(out.resolve() == person.source.resolve() for person in study.participants)
    is_named_html = out.resolve().suffix.lower() in (".html", ".htm")
    if is_data_file or out.is_dir() or not is_named_html:
        raise CuesearchError(f"The report cannot be written to {out}. Name a file such as report.html.")
    out.parent.mkdir(parents=True, exist_ok=True)
    if figures:
        figures.mkdir(parents=True, exist_ok=True)


def _render_page(
    study: Study, notes: Sequence[SessionNote], outline: ReportOutline, svgs: Mapping[str, str]
) -> str:
    """Return the report's HTML. `svgs` has each figure by its name."""
    template = (resources.files("cuesearch_modeling.report") / "report.html.jinja").read_text("utf-8")
    environment = _template_environment(_user_texts(study, notes))
    return environment.from_string(template).render(
        title=join_words(sorted({_study_name(person) for person in study.participants})),
        today=date.today().isoformat(),
        participant_count=_describe_participant_count(study.primary_part()),
        sessions_not_real=describe_sessions_not_real(study),
        has_real_results=any(person.kind is SessionKind.REAL for person in study.included),
        sections=outline.sections,
        first_detail_title=next(iter(outline.details)),
        svgs=svgs,
        references=references(study),
    )


def _template_environment(user_texts: Iterable[str]) -> jinja2.Environment:
    """Return the template's environment, which escapes every text and isolates the users' part of it."""
    isolator = HtmlIsolator(user_texts)

    def to_html(value: object) -> Markup:
        return value if isinstance(value, Markup) else isolator.to_html(str(value))

    environment = jinja2.Environment(
        autoescape=True,
        finalize=to_html,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests.update(
        table=lambda part: isinstance(part, ReportTable),
        figure=lambda part: isinstance(part, Figure),
        left_out=lambda part: isinstance(part, LeftOut),
        heading=lambda part: isinstance(part, Heading),
        finding=lambda part: isinstance(part, Finding),
        headline=lambda part: isinstance(part, Headline),
        side_by_side=lambda part: isinstance(part, SideBySide),
        titled=lambda part: isinstance(part, TitledParagraph),
        notes=lambda part: isinstance(part, Notes),
        with_long_word=_has_long_word,
    )
    return environment


def _has_long_word(text: str) -> bool:
    return any(len(word) > _LONGEST_UNBROKEN_WORD for word in text.split())


def _user_texts(study: Study, notes: Sequence[SessionNote]) -> Iterator[str]:
    """Yield everything that the researcher named or typed, and that the report may quote."""
    yield from (note.text for note in notes)
    yield from filter(None, (person.screened_out_by for person in study.non_participants))
    for person in study.participants:
        yield from (person.id, person.condition, _study_name(person), *person.excluded)
        yield from (cue.label for cue in person.task.cues.definitions)
        yield from (strategy.label for strategy in person.task.user_strategies)
        for columns in (person.columns, *(trial.columns for trial in person.trials)):
            for name, value in columns.items():
                yield from (name, value.text)


def _study_name(person: Participant) -> str:
    """Return the name of the participant's protocol, or else that of the folder with their table.

    It is never a whole path, since a report may be shared.
    """
    folder = person.source.resolve().parent
    if folder.name.casefold() == "data":  # as in every exported dataset
        folder = folder.parent
    return protocol_name(person) or folder.name


def _describe_participant_count(study: Study) -> str:
    """Return words such as "40 participants, 15 of them excluded"."""
    count = format_count(len(study.participants), "participant")
    n_excluded = sum(bool(person.excluded) for person in study.participants)
    left_out = {
        "excluded": n_excluded,
        "without a trial": len(study.participants) - len(study.included) - n_excluded,
    }
    clauses = [f"{number:,} of them {reason}" for reason, number in left_out.items() if number]
    return f"{count}, {join_words(clauses)}" if clauses else count


def _save_figures(figures: Sequence[Figure], folder: Path, options: FigureOptions, palette: Palette) -> None:
    """Replace an earlier report's figures in `folder` with these.

    The earlier ones are deleted first, so that even a full disk leaves no mix of the two.
    """
    for file in list(folder.iterdir()):
        if FIGURE_NAME.fullmatch(file.stem) and file.suffix.removeprefix(".") in FIGURE_FORMATS:
            file.unlink()
    for figure in figures:
        write_file(
            folder / f"{figure.name}.{options.file_format}", figure_file(figure.draw, options, palette)
        )
