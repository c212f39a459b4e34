"""A study: all the participants of a log, a folder of logs or a trials table. `load_study` reads one."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from cuesearch_modeling.data.classifier_setup import DEFAULT_SETUP, ClassifierSetup
from cuesearch_modeling.data.columns import ColumnRole
from cuesearch_modeling.data.live_setups import COLUMN, SEPARATOR, SetupRecord, read_setups
from cuesearch_modeling.data.logs.log_folder import notes_on_skipped_files, read_counted_logs
from cuesearch_modeling.data.logs.participants import NonParticipant, participants_from_logs
from cuesearch_modeling.data.lost_participant import LostParticipant
from cuesearch_modeling.data.participant import Participant, cue_column_keys, protocol_name, without_version
from cuesearch_modeling.data.read_options import DEFAULT_OPTIONS, ReadOptions
from cuesearch_modeling.data.setup_notes import notes_on_setup
from cuesearch_modeling.data.study_notes import (
    notes_on_differences,
    notes_on_exclusions,
    notes_on_repeated_people,
    notes_on_unnamed_conditions,
)
from cuesearch_modeling.data.tables.files import find_trials_table
from cuesearch_modeling.data.tables.lost_participants import read_lost_participants
from cuesearch_modeling.data.tables.participants_file import (
    NO_TABLE_FOR_ID_COLUMN,
    apply_entries,
    read_participants_file,
)
from cuesearch_modeling.data.tables.rows import is_standard_column
from cuesearch_modeling.data.tables.trials_table import read_trials_table
from cuesearch_modeling.data.trial_gaps import with_gaps
from cuesearch_modeling.data.variables.lookup import find_factor, split_by_levels, variable_names
from cuesearch_modeling.data.variables.trial_blocks import cut_into_blocks
from cuesearch_shared.errors import CuesearchError, InputError, did_you_mean, listed, quoted
from cuesearch_shared.files.folder_contents import icloud_placeholder, not_downloaded_message, scan_folder
from cuesearch_shared.loading.protocol_tables import table_path
from cuesearch_shared.session.events import SessionKind
from cuesearch_shared.storage.log import logs_among
from cuesearch_shared.storage.private_table import find_panel_ids
from cuesearch_shared.storage.withdrawals import count_withdrawn
from cuesearch_shared.tables.missing_codes import NO_CODES, MissingCodes
from cuesearch_shared.tables.table import column_key
from cuesearch_shared.warnings import collect_warnings, warn

_TRIAL_RANGE = re.compile(r"\s*(?P<first>\d{1,9})\s*(?:(?P<dash>[-–:])\s*(?P<last>\d{0,9})\s*)?")


@dataclass(frozen=True)
class Study:
    """The participants to analyse, and what a reader of any result must know about them.

    Attributes:
        participants: everybody, those who are excluded from group results too.
        notes: warnings that belong beside every result: on damaged logs, exclusions, and sessions that are
            not alike.
        log_folders: where to find what was kept beside the logs, such as the experimenters' notes.
        is_one_of_several: this is one protocol's part of a study that has several, so the names of its groups
            include the protocol's.
        missing: the codes for missing values that it was read with. They hold for a table that is added too.
        setup: how its people are classified.
        non_participants: those who did not consent or were screened out. Only logs record them.
        lost: those whom a condition has lost, and who are not among the `participants`.
        withdrawn_count: the number of people whose logs `withdraw` has deleted from the folder.
    """

    participants: tuple[Participant, ...]
    notes: tuple[str, ...] = ()
    log_folders: tuple[Path, ...] = ()
    is_one_of_several: bool = False
    missing: MissingCodes = NO_CODES
    setup: ClassifierSetup = DEFAULT_SETUP
    non_participants: tuple[NonParticipant, ...] = ()
    withdrawn_count: int = 0
    lost: tuple[LostParticipant, ...] = ()

    @property
    def included(self) -> list[Participant]:
        """Those who count in group results: they have trials, and no reason for exclusion."""
        return [person for person in self.participants if person.trials and not person.excluded]

    @property
    def primary_participants(self) -> list[Participant]:
        """Those whose data decide what is analysed: the included real people or, without any, all included.

        Pilots and simulations must not set the question for real people.
        """
        return self.primary_part().included

    def primary_part(self) -> "Study":
        """Return the study without its pilots and simulations, or all of it if no real person is included."""
        if not any(person.kind is SessionKind.REAL for person in self.included):
            return self
        return replace(
            self,
            participants=tuple(one for one in self.participants if one.kind is SessionKind.REAL),
            non_participants=tuple(one for one in self.non_participants if one.kind is SessionKind.REAL),
            lost=tuple(one for one in self.lost if one.kind is SessionKind.REAL),
        )

    def left_out_beside(self, people: Sequence[Participant]) -> list[Participant]:
        """Return those who are not `included`, and have the protocol, kind and condition of any of these."""
        peers = {_origin(person): person for person in people}
        left_out = [person for person in self.participants if person.excluded or not person.trials]
        return [
            *(person for person in left_out if _origin(person) in peers),
            *(one.as_participant(peers[_origin(one)]) for one in self.lost if _origin(one) in peers),
        ]

    def with_named_factors(self) -> "Study":
        """Return the study without the note that asks for the conditions, since a question names its own."""
        needless = set(notes_on_unnamed_conditions(self.participants))
        return replace(self, notes=tuple(note for note in self.notes if note not in needless))

    @property
    def _has_several_protocols(self) -> bool:
        return len(set(map(protocol_name, self.participants))) > 1

    def groups(self, *, by_condition: bool = True) -> dict[str, list[Participant]]:
        """Return the included participants in the groups to summarise, by names such as "high (pilot)".

        Real, pilot and simulated people are never one group, and neither are different protocols.
        """
        return self.in_groups(self.included, by_condition=by_condition)

    @property
    def group_names(self) -> dict[Participant, str]:
        """Each participant's group. Someone who is excluded has the one that they would be in."""
        groups = self.in_groups(self.participants)
        return {person: name for name, people in groups.items() for person in people}

    def in_groups[Person: Participant | LostParticipant](
        self, people: Sequence[Person], *, by_condition: bool = True
    ) -> dict[str, list[Person]]:
        """Return any of the study's people under the names that `groups` uses."""
        name_includes_protocol = self.is_one_of_several or self._has_several_protocols
        groups: dict[str, list[Person]] = defaultdict(list)
        for person in people:
            name = person.condition if by_condition and person.condition else "all"
            qualifiers = [without_version(person.protocol)] if name_includes_protocol else []
            if person.kind is not SessionKind.REAL:
                qualifiers.append(person.kind.value)
            if qualifiers:
                name += f" ({', '.join(qualifiers)})"
            groups[name].append(person)
        return dict(sorted(groups.items()))

    def by_protocol(self) -> list["Study"]:
        """Return a study for each protocol, since each has its own factors.

        A protocol of which nobody is included has nothing to compare, and is left out.
        """
        if not self._has_several_protocols or not self.included:
            return [self]
        studies = []
        for name in sorted(set(map(protocol_name, self.included))):
            people = tuple(person for person in self.participants if protocol_name(person) == name)
            studies.append(replace(self, participants=people, is_one_of_several=True))
        return studies

    def split_by(self, names: Sequence[str]) -> "Study":
        """Return the study with a participant for each person and combination of these factors' levels."""
        if not names:
            return self
        if not any(person.trials for person in self.participants):
            raise CuesearchError("Nobody has finished a trial, so there are no levels.")
        named = [find_factor(self.participants, name, complete=False) for name in names]
        factors = list({column_key(factor.name): factor for factor in named}.values())  # each once
        parts = []
        for person in self.participants:
            for design_cell, part in split_by_levels(person, *factors).items():
                levels = {factor.name: level for factor, level in zip(factors, design_cell, strict=True)}
                parts.append(replace(part, levels=levels))
        if not parts:
            raise CuesearchError(f"No trial has a level of each of {listed(names)}.")
        notes = [note for factor in factors for note in factor.notes]
        without_trials = [person.id for person in self.participants if not person.trials]
        if without_trials:
            notes.append(f"Left out, with no trials: {listed(without_trials)}.")
        return replace(self, participants=tuple(parts), notes=(*self.notes, *notes))

    def with_columns(self, options: ReadOptions) -> "Study":
        """Return the study with the columns of the file `options.participants`, and of `options.blocks_of`.

        The file may exclude people, so the notes on exclusions are written anew.
        """
        people = list(self.participants)
        options = replace(options, missing=self.missing | options.missing)
        with collect_warnings() as new_notes:
            if options.participants is not None:
                ids = [person.id for person in people]
                entries = read_participants_file(options.participants, ids, options, self.panel_ids())
                people = apply_entries(people, entries)
            if options.blocks_of is not None:
                people = cut_into_blocks(people, options.blocks_of)
        _refuse_codes_for_unknown_columns(options.missing, people)
        outdated = set(notes_on_exclusions(self.participants))
        kept_notes = [note for note in self.notes if note not in outdated]
        notes = dict.fromkeys([*kept_notes, *new_notes, *notes_on_exclusions(people)])
        return replace(self, participants=tuple(people), notes=tuple(notes), missing=options.missing)

    def panel_ids(self) -> dict[str, str]:
        """Return the panel's ID of each online participant whose private table is at hand, by pseudonym."""
        panel_ids: dict[str, str] = {}
        if any(person.session and person.session.started.online for person in self.participants):
            for folder in filter(Path.is_dir, self.log_folders):
                panel_ids |= find_panel_ids(folder)
        return panel_ids

    def with_setup(self, setup: ClassifierSetup) -> "Study":
        """Return a study as it was read, ready to be classified with a setup, and with the notes on that."""
        people = tuple(replace(person, task=setup.apply(person.task)) for person in self.participants)
        notes = notes_on_setup(setup, {person: self.live_setups(person) for person in self.participants})
        return replace(self, participants=people, notes=(*self.notes, *notes), setup=setup)

    def live_setups(self, person: Participant) -> list[SetupRecord]:
        """Return the setups with which the service classified a person, as far as they were recorded."""
        if person.session:
            return read_setups(self.log_folders, person.session.started.session)
        exported = person.columns.get(COLUMN)
        return [SetupRecord.from_line(line) for line in exported.text.split(SEPARATOR)] if exported else []


def _origin(person: Participant | LostParticipant) -> tuple[str, SessionKind, str]:
    """Return the name of a person's protocol, their kind and their condition."""
    return without_version(person.protocol), person.kind, person.condition


def load_study(data: str | Path, options: ReadOptions = DEFAULT_OPTIONS) -> Study:
    """Read a study from a log, a trials table, a folder of either, or an export."""
    path = Path(data)
    notes: list[str] = []
    folder, files = list_data_files(path, notes)
    logs = logs_among(files)
    non_participants: list[NonParticipant] = []
    if logs:
        if path.is_dir():
            _check_for_tables_among_logs(path, logs[0], notes)
        _refuse_table_options(options)
        counted_logs = read_counted_logs(folder, files, notes)
        people, non_participants = participants_from_logs(counted_logs, options, notes)
        lost = [one.lost for one in non_participants if one.lost]
    else:
        try:
            people, table_notes = read_trials_table(path, options)
        except CuesearchError:
            for note in notes:  # one may explain the error
                warn(note)
            raise
        notes += table_notes
        lost = read_lost_participants(people[0].source) if people else []
    if not people:
        raise CuesearchError("\n".join(["There is no session to analyse.", *notes]))
    if options.trials:
        people = _select_trials(people, options.trials)
    if not logs and not options.ignore_gaps:
        people = with_gaps(people, *_parse_trial_range(options.trials or "0-"))
    notes += notes_on_unnamed_conditions(people)
    notes += notes_on_differences(people)
    study = Study(
        tuple(people),
        tuple(notes),
        _log_folders(logs),
        non_participants=tuple(non_participants),
        withdrawn_count=count_withdrawn(files),
        lost=tuple(lost),
    )
    with suppress(InputError, OSError):  # whoever analyses need not be allowed to read the private table
        study = replace(study, notes=(*study.notes, *notes_on_repeated_people(people, study.panel_ids())))
    return study.with_columns(options)


def list_data_files(path: Path, notes: list[str]) -> tuple[Path, Sequence[Path]]:
    """Return a folder and every file below it or, for a file, its folder and that file alone.

    What seems to be in the folder and cannot be read is added to `notes`.
    """
    if not path.exists():
        if icloud_placeholder(path).exists():
            raise CuesearchError(not_downloaded_message(path))
        raise CuesearchError(f"There is no file or folder {path}.")
    if not path.is_dir():
        return path.parent, [path]
    contents = scan_folder(path)
    notes += notes_on_skipped_files(path, contents)
    return path, contents.files


def _check_for_tables_among_logs(folder: Path, log_path: Path, notes: list[str]) -> None:
    """Refuse a folder of logs that has a trials table too, and add a note if it has only a cues.csv.

    A stray log must not hide a study that is kept in tables.
    """
    if table := find_trials_table(folder):
        raise CuesearchError(
            f"Both {table} and logs such as {log_path} are here. Name the table or the logs."
        )
    if table_path(folder, "cues.csv").is_file() and not (folder / "protocol.toml").exists():
        notes.append(f"Logs such as {log_path.name} are read, and any trials tables beside cues.csv are not.")


def _refuse_table_options(options: ReadOptions) -> None:
    """Refuse the options that have no meaning for logs."""
    if options.id_column and not options.participants:
        raise CuesearchError(NO_TABLE_FOR_ID_COLUMN)
    if options.cues or options.stopping:
        raise CuesearchError("A session log holds its own cues and stopping regime. Leave those options out.")


def _log_folders(logs: Sequence[Path]) -> tuple[Path, ...]:
    """Return the logs' folders, and the service's, which is next to a booth's unless they were moved."""
    folders = []
    for path in logs:
        folders += [path.parent, path.absolute().parent.parent / "service"]
    return tuple(dict.fromkeys(folders))


def _parse_trial_range(trial_range: str) -> tuple[float, float]:
    """Return the first and the last number of a range such as "121-168", "121-" or "121"."""
    match = _TRIAL_RANGE.fullmatch(trial_range)
    if not match:
        raise CuesearchError(f"{quoted(trial_range)} is not a range of trials such as 121-168.")
    first = int(match["first"])
    return first, float(match["last"] or "inf") if match["dash"] else first


def _select_trials(people: Sequence[Participant], trial_range: str) -> list[Participant]:
    """Return the people with only the trials in a range to score."""
    first, last = _parse_trial_range(trial_range)
    selected = [
        person.with_trials(trial for trial in person.trials if first <= trial.number <= last)
        for person in people
    ]
    if not any(person.trials for person in selected):
        raise CuesearchError(f"Nobody has a trial numbered {trial_range}.")
    return selected


def _refuse_codes_for_unknown_columns(codes: MissingCodes, people: Sequence[Participant]) -> None:
    """Refuse a code for missing values that is declared for a misspelt column.

    In the column that was meant, the code would count as a value.
    """
    if not codes.by_column:
        return
    known = variable_names([replace(person, trials=person.history) for person in people])
    cue_keys = cue_column_keys(people)
    for column in codes.by_column:
        # An export puts kept_ before a kept column's name, where it has a column of that name itself.
        is_known = column in known or column.removeprefix(f"{ColumnRole.KEPT}_") in known
        if not is_known and not is_standard_column(column, cue_keys):
            advice = did_you_mean(column, known)
            raise CuesearchError(f"--missing names {quoted(column)}, and no such column has values. {advice}")
