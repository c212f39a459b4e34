"""All the participants in a log, a folder of logs or a trials table, and what a reader must know of them."""

import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cuesearch_modeling.data.columns import ColumnRole
from cuesearch_modeling.data.conduct import broken_exclusion_rules
from cuesearch_modeling.data.logs.live_strategies import (
    BUILT_IN_ONLY,
    COLUMN,
    SEPARATOR,
    is_same_source,
    read_sources,
)
from cuesearch_modeling.data.logs.log_folder import notes_on_skipped_files, read_counted_logs
from cuesearch_modeling.data.participant import Participant, protocol_name
from cuesearch_modeling.data.read_options import DEFAULT_OPTIONS, ReadOptions
from cuesearch_modeling.data.tables.files import find_trials_table
from cuesearch_modeling.data.tables.participants_file import (
    NO_TABLE_FOR_ID_COLUMN,
    apply_entries,
    read_participants_file,
)
from cuesearch_modeling.data.tables.rows import is_standard_column
from cuesearch_modeling.data.tables.trials_table import read_trials_table
from cuesearch_modeling.data.unfinished import UNFINISHED, apply_min_trials, is_unfinished
from cuesearch_modeling.data.variables.lookup import find_factor, split_by_levels, variable_names
from cuesearch_modeling.data.variables.question_versions import separate_question_versions
from cuesearch_modeling.data.variables.trial_blocks import cut_into_blocks
from cuesearch_shared.errors import CuesearchError, did_you_mean, listed, quoted
from cuesearch_shared.files.folder_contents import (
    FolderContents,
    icloud_placeholder,
    not_downloaded_message,
    scan_folder,
)
from cuesearch_shared.ids import id_warnings, natural_sort_key
from cuesearch_shared.loading.protocol_tables import table_path
from cuesearch_shared.session.events import Ending, SessionKind
from cuesearch_shared.storage.log import logs_among
from cuesearch_shared.storage.versions import LogVersion
from cuesearch_shared.strategies.user_strategies import UserStrategies
from cuesearch_shared.tables.missing_codes import NO_CODES, MissingCodes
from cuesearch_shared.tables.table import column_key
from cuesearch_shared.warnings import collect_warnings, warn

_NAMED_APART = 3  # people who are excluded for one reason


@dataclass(frozen=True)
class Study:
    """`notes` belong beside every result: damaged logs, exclusions, and sessions that are not alike."""

    participants: tuple[Participant, ...]
    notes: tuple[str, ...] = ()
    log_folders: tuple[Path, ...] = ()
    is_one_of_several: bool = False  # protocols in the data, so that its groups bear its name
    missing: MissingCodes = NO_CODES  # as declared when it was read, and for any table that is added

    def live_strategy_sources(self, person: Participant) -> list[str]:
        """The files of strategies with which the service classified this person, as far as that is known."""
        if person.session:
            return read_sources(self.log_folders, person.session.started.session)
        exported = person.columns.get(COLUMN)
        return exported.text.split(SEPARATOR) if exported else []

    def with_user_strategies(self, user_strategies: UserStrategies) -> "Study":
        """With the researcher's own strategies, and a note where the service had others."""
        differing: dict[str, list[str]] = defaultdict(list)
        for person in self.participants:
            for source in self.live_strategy_sources(person):
                if not is_same_source(source, user_strategies.source or BUILT_IN_ONLY):
                    differing[source].append(person.id)
        notes = [
            f"These numbers differ from the live ones, for which the service used {source}: {listed(ids)}."
            + (" Give that file to --strategies." if source != BUILT_IN_ONLY else "")
            for source, ids in differing.items()
        ]
        notes += [f"Strategies of your own: {user_strategies.source}."] if user_strategies.source else []
        people = [
            replace(p, task=replace(p.task, user_strategies=user_strategies.strategies))
            for p in self.participants
        ]
        return replace(self, participants=tuple(people), notes=(*self.notes, *notes))

    def with_columns(self, options: ReadOptions) -> "Study":
        """With what the file `options.participants` says of each person, and cut into blocks."""
        people = list(self.participants)
        options = replace(options, missing=self.missing | options.missing)
        with collect_warnings() as notes:
            if options.participants is not None:
                listings = read_participants_file(
                    options.participants, [person.id for person in people], options
                )
                people = apply_entries(people, listings)
            if options.blocks_of is not None:
                people = cut_into_blocks(people, options.blocks_of)
        _refuse_unknown_columns(options.missing, people)
        outdated = set(_on_exclusions(self.participants))
        notes = [*(note for note in self.notes if note not in outdated), *notes, *_on_exclusions(people)]
        return replace(
            self, participants=tuple(people), notes=tuple(dict.fromkeys(notes)), missing=options.missing
        )

    def split_by(self, names: Sequence[str]) -> "Study":
        """With a participant for each person and combination of these factors' levels."""
        if not names:
            return self
        if not any(person.trials for person in self.participants):
            raise CuesearchError("Nobody has finished a trial, so there are no levels.")
        factors = {
            column_key(f.name): f for f in (find_factor(self.participants, n, complete=False) for n in names)
        }
        parts = [
            replace(part, levels=dict(zip((each.name for each in factors.values()), cell, strict=True)))
            for person in self.participants
            for cell, part in split_by_levels(person, *factors.values()).items()
        ]
        if not parts:
            raise CuesearchError(f"No trial has a level of each of {listed(names)}.")
        notes = [note for each in factors.values() for note in each.notes]
        if idle := [person.id for person in self.participants if not person.trials]:
            notes.append(f"Left out, with no trials: {listed(idle)}.")
        return replace(self, participants=tuple(parts), notes=(*self.notes, *notes))

    @property
    def included(self) -> list[Participant]:
        """Those who count in group results."""
        return [person for person in self.participants if person.trials and not person.excluded]

    @property
    def primary_participants(self) -> list[Participant]:
        """Pilots and simulations do not set the question for real people."""
        return [person for person in self.included if person.kind is SessionKind.REAL] or self.included

    def by_protocol(self) -> list["Study"]:
        """Each has factors of its own. One that has nobody to compare is left out."""
        if len(set(map(protocol_name, self.participants))) < 2 or not self.included:
            return [self]
        return [
            replace(
                self,
                participants=tuple(person for person in self.participants if protocol_name(person) == name),
                is_one_of_several=True,
            )
            for name in sorted(set(map(protocol_name, self.included)))
        ]

    def groups(self, *, by_condition: bool = True) -> dict[str, list[Participant]]:
        """The participants to summarise together, by condition, less those who are excluded.

        Real, pilot and simulated people are never one group, and neither are different protocols.
        """
        several = self.is_one_of_several or len(set(map(protocol_name, self.participants))) > 1
        groups: dict[str, list[Participant]] = defaultdict(list)
        for person in self.participants:
            if person.trials and not person.excluded:
                marks = [protocol_name(person)] if several else []
                if person.kind is not SessionKind.REAL:
                    marks.append(person.kind.value)
                condition = person.condition if by_condition else ""
                groups[(condition or "all") + (f" ({', '.join(marks)})" if marks else "")].append(person)
        return dict(sorted(groups.items()))


def load_study(data: str | Path, options: ReadOptions = DEFAULT_OPTIONS) -> Study:
    """Read a log, a trials table, a folder of either, or an export."""
    path, notes = Path(data), list[str]()
    folder, files = list_data_files(path, notes)
    if logs := logs_among(files):
        if path.is_dir():
            _mind_tables(path, logs[0], notes)
        if options.id_column and not options.participants:
            raise CuesearchError(NO_TABLE_FOR_ID_COLUMN)
        if options.cues or options.stopping:
            raise CuesearchError(
                "A session log holds its own cues and stopping regime. Leave those options out."
            )
        people = _from_logs(read_counted_logs(folder, files, notes), options, notes)
    else:
        try:
            people, told = read_trials_table(path, options)
        except CuesearchError:
            for note in notes:  # one may explain the error
                warn(note)
            raise
        notes += told
    if not people:
        raise CuesearchError("\n".join(["There is no session to analyse.", *notes]))
    if options.trials:
        people = _limit_trials(people, options.trials)
    # A booth's folder has the service's next door, unless they were moved.
    folders = dict.fromkeys(
        each for log in logs for each in (log.parent, log.absolute().parent.parent / "service")
    )
    study = Study(tuple(people), (*notes, *_differences(people)), tuple(folders))
    return study.with_columns(options)


def _refuse_unknown_columns(codes: MissingCodes, people: Sequence[Participant]) -> None:
    """A code that is declared for a misspelt column would count as a value in the right one."""
    if not codes.by_column:
        return
    known = variable_names([replace(person, trials=person.history) for person in people])
    cues = {column_key(name) for person in people for name in person.task.cues.names}
    for column in codes.by_column:
        # An export heads a kept column so where it has a column of that name itself.
        if not (
            column in known
            or column.removeprefix(f"{ColumnRole.KEPT}_") in known
            or is_standard_column(column, cues)
        ):
            advice = did_you_mean(column, known)
            raise CuesearchError(f"--missing names {quoted(column)}, and no such column has values. {advice}")


def list_data_files(path: Path, notes: list[str]) -> tuple[Path, Sequence[Path]]:
    """A folder and every file below it, or one file and its folder."""
    if not path.exists():
        if icloud_placeholder(path).exists():
            raise CuesearchError(not_downloaded_message(path))
        raise CuesearchError(f"There is no file or folder {path}.")
    folder, contents = (path, scan_folder(path)) if path.is_dir() else (path.parent, FolderContents([path]))
    notes += notes_on_skipped_files(folder, contents)
    return folder, contents.files


def _mind_tables(folder: Path, log: Path, notes: list[str]) -> None:
    """A stray log must not hide a study that is kept in tables."""
    if table := find_trials_table(folder):
        raise CuesearchError(f"Both {table} and logs such as {log} are here. Name the table or the logs.")
    if table_path(folder, "cues.csv").is_file() and not (folder / "protocol.toml").exists():
        notes.append(f"Logs such as {log.name} are read, and any trials tables beside cues.csv are not.")


def _from_logs(logs: list[LogVersion], options: ReadOptions, notes: list[str]) -> list[Participant]:
    people = []
    for log in logs:
        session = log.session
        if session.ended and session.ended.ending is Ending.DECLINED:
            notes.append(f"{quoted(session.started.participant)} did not consent and is left out.")
            continue
        person = Participant.from_session(session, log.path, options.weights)
        min_trials = person.min_trials if options.min_trials is None else options.min_trials
        reasons = apply_min_trials(
            broken_exclusion_rules(person), len(person.history), min_trials, unfinished=is_unfinished(session)
        )
        people.append(replace(person, excluded=reasons, min_trials=min_trials))
    people = separate_question_versions(people, notes)
    claims = Counter(person.id for person in people)
    for name in [name for name, count in claims.items() if count > 1]:
        notes.append(f"{claims[name]} sessions claim the ID {quoted(name)}. Each has its session's ID added.")
    people = [
        replace(person, id=f"{person.id} [{person.session.started.session[:12]}]")
        if claims[person.id] > 1 and person.session
        else person
        for person in people
    ]
    return sorted(people, key=lambda person: natural_sort_key(person.id))


def _limit_trials(people: list[Participant], wanted: str) -> list[Participant]:
    found = re.fullmatch(r"\s*(\d{1,9})\s*(?:([-–:])\s*(\d{0,9})\s*)?", wanted)
    if not found:
        raise CuesearchError(f"{quoted(wanted)} is not a range of trials such as 121-168.")
    first, last = int(found[1]), float(found[3] or "inf") if found[2] else int(found[1])
    people = [replace(p, trials=tuple(t for t in p.trials if first <= t.number <= last)) for p in people]
    if not any(person.trials for person in people):
        raise CuesearchError(f"Nobody has a trial numbered {wanted}.")
    return people


def _differences(people: list[Participant]) -> Iterator[str]:
    yield from id_warnings(p.session.started.participant if p.session else p.id for p in people)
    kinds = Counter(person.kind.value for person in people)
    if set(kinds) != {SessionKind.REAL}:
        counts = ", ".join(f"{count} {kind}" for kind, count in kinds.items())
        yield f"Sessions: {counts}." + (" Group results keep them apart." if len(kinds) > 1 else "")
    versions = Counter(person.protocol for person in people)
    if len(versions) > 1:
        counts = ", ".join(f"{count} of {quoted(version)}" for version, count in versions.items())
        yield (
            f"The sessions differ in protocol: {counts}. Group results pool the versions of one protocol, "
            "and keep apart those of different names. A protocol with no `name` is named after its folder."
        )
    for person in people:
        session = person.session
        if session and (session.ended is None or session.ended.ending.is_resumable):
            done = f"{len(session.trials)} of {session.planned_trials} trials"
            yield f"{quoted(person.id)} is unfinished: {done}."
        if not session and len(person.history) < len(person.task.items):
            yield f"{quoted(person.id)} did {len(person.history)} of {len(person.task.items)} planned trials."
    yield from _on_short_sessions([person for person in people if not person.session and not person.excluded])


def _on_short_sessions(people: Sequence[Participant]) -> Iterator[str]:
    """Another program's table does not say how many trials were planned, so short sessions are only named."""
    lengths: dict[tuple[str, str], list[int]] = defaultdict(list)
    for person in people:
        lengths[person.protocol, person.condition].append(len(person.task.items))
    usual = {group: statistics.median_high(own) for group, own in lengths.items()}
    short = [
        person.id
        for person in people
        if person.min_trials is None and 2 * len(person.task.items) < usual[person.protocol, person.condition]
    ]
    if short:
        yield (
            f"Under half as many trials as is usual in their group were done by {listed(short)}. They count "
            "in group results, unless --min-trials N leaves them out."
        )


def _on_exclusions(people: Sequence[Participant]) -> Iterator[str]:
    by_reason: dict[str, list[str]] = defaultdict(list)
    for person in people:
        if person.excluded:
            by_reason["; ".join(person.excluded)].append(quoted(person.id))
    for reason, ids in by_reason.items():
        if len(ids) > _NAMED_APART:
            yield f"{len(ids)} people are excluded from group results ({reason}): {', '.join(ids)}."
        else:
            yield from (f"{name} is excluded from group results: {reason}." for name in ids)
    if any(UNFINISHED in person.excluded for person in people):
        yield "To count unfinished sessions that have at least N trials, add --min-trials N."
