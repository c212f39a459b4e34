"""The notes that say how a study is classified, and where the protocol or the service had it otherwise."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from cuesearch_modeling.data.classifier_options import OptionalEvidence
from cuesearch_modeling.data.classifier_setup import ClassifierSetup
from cuesearch_modeling.data.live_setups import SetupRecord, describe_among, is_same_file
from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.priors.files import shipped_priors
from cuesearch_modeling.priors.record import BoardPriors, Priors
from cuesearch_shared.errors import listed
from cuesearch_shared.notes import caution, omission
from cuesearch_shared.protocol.labels import NONE_OF_THESE

_OTHER_STRATEGIES = (
    f"Any other strategy is taken for one of those if it is similar, or else for '{NONE_OF_THESE}'."
)


def notes_on_setup(
    setup: ClassifierSetup, live_setups: Mapping[Participant, Sequence[SetupRecord]]
) -> list[str]:
    """Return the notes for classifying some people with a setup.

    `live_setups` has each person, as they were read, with the setups that the service had for them.
    """
    people = list(live_setups)
    notes = list(_differences_from_live(SetupRecord.from_setup(setup), live_setups))
    notes += describe_setup(setup)
    if fitted := setup.people_in_priors(people):
        notes.append(
            caution(
                f"Your priors were fitted to people in these data: {listed([one.id for one in fitted])}. "
                "Their data count twice, so verdicts look surer and more alike than they are. Also give "
                "the results without --priors."
            )
        )
    notes += _notes_on_protocols_among(setup, people)
    if OptionalEvidence.CONFIDENCE not in setup.without:
        notes += _notes_on_unusable_ratings(people)
    return notes


def describe_setup(setup: ClassifierSetup) -> Iterator[str]:
    """Yield a sentence on each thing in which a setup differs from the default."""
    if setup.user_strategies.source:
        yield f"Strategies of your own: {setup.user_strategies.source}."
    if setup.priors:
        origin = f", fitted to {setup.priors.fitted_to}" if setup.priors.fitted_to else ""
        yield f"Priors of your own: {setup.priors_source}{origin}."
        if missing := _missing_priors(setup.priors):
            yield caution(
                f"Your priors lack {listed(missing)}, which therefore have values that were not fitted to "
                "anybody. If the file was edited, or is from an older cuesearch, make it again."
            )
    if setup.among:
        yield among_note(setup.among)
    if setup.without:
        yield f"People are classified without their {' or '.join(sorted(setup.without, reverse=True))}."


def among_note(among: Sequence[str]) -> str:
    """Return the note that people are classified among some strategies only."""
    return f"People are classified among {describe_among(among)}. {_OTHER_STRATEGIES}"


def _missing_priors(priors: Priors) -> list[str]:
    """Return the IDs that the shipped priors have and these lack, as after a typing error."""
    missing = []
    for kind, shipped in shipped_priors().boards.items():
        own = priors.boards.get(kind, BoardPriors())
        missing += [name for name in shipped.weights if name not in own.weights]
        missing += [name for name in shipped.parameters if name not in own.parameters]
    return list(dict.fromkeys(missing))


def _differences_from_live(
    current: SetupRecord, live_setups: Mapping[Participant, Sequence[SetupRecord]]
) -> Iterator[str]:
    """Yield a note for each other setup that the service had, with the options that give its numbers."""
    ids_by_difference: dict[tuple[tuple[str, str], ...], list[str]] = defaultdict(list)
    for person, records in live_setups.items():
        for differences in dict.fromkeys(tuple(_differences(live, current, person)) for live in records):
            if differences:
                ids_by_difference[differences].append(person.id)
    for differences, ids in ids_by_difference.items():
        used, advice = zip(*differences, strict=True)
        yield caution(
            f"These numbers differ from the live ones, for which the service used {', and '.join(used)}: "
            f"{listed(ids)}. {' '.join(advice)}"
        )


def _differences(live: SetupRecord, current: SetupRecord, person: Participant) -> Iterator[tuple[str, str]]:
    """Yield each thing that the service used and this analysis does not, with advice on how to get it."""
    if not is_same_file(live.strategies, current.strategies):
        if live.strategies:
            yield live.strategies, "Give that file to --strategies."
        else:
            yield "the built-in strategies alone", "Leave out --strategies."
    if not is_same_file(live.priors, current.priors):
        if live.priors:
            yield f"the priors in {live.priors}", "Give those priors to --priors."
        else:
            yield "the priors that come with cuesearch", "Leave out --priors."
    stated = describe_among(person.task.classifier_options.among)
    if (live.among or stated) != (current.among or stated):
        if live.among:
            yield f"--among {live.among.replace(', ', ',')}", "Give the same --among."
        else:
            yield "no --among", "Leave out --among."
    # Where there are clicks, neither times nor confidence are evidence.
    if live.without != current.without and not person.task.has_clicks:
        if live.without:
            yield f"--without {live.without.replace(', ', ',')}", "Give the same --without."
        else:
            yield "no --without", "Leave out --without."


def _notes_on_protocols_among(setup: ClassifierSetup, people: Sequence[Participant]) -> Iterator[str]:
    """Yield a note on each list of strategies that a protocol states, whether it holds or is overruled."""
    ids_by_stated: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for person in people:
        ids_by_stated[person.task.classifier_options.among].append(person.id)
    for stated, ids in ids_by_stated.items():
        if not stated or stated == setup.among:
            continue
        whom = f" for {listed(ids)}" if len(ids_by_stated) > 1 else ""
        if setup.among is not None:
            yield caution(f"--among overrules the protocol, which lists {describe_among(stated)}{whom}.")
        else:
            note = f"The protocol lists the strategies {describe_among(stated)}{whom}. {_OTHER_STRATEGIES}"
            yield caution(f"{note} The other people have another list, or none.") if whom else note


def _notes_on_unusable_ratings(people: Sequence[Participant]) -> Iterator[str]:
    """Yield a note on the words and likely codes in a column `confidence`, where it would be evidence."""
    texts = dict.fromkeys(
        value.text
        for person in people
        if not person.task.has_clicks and not person.session and "confidence" not in person.declared
        for trial in person.history
        if trial.choice and trial.confidence is None and (value := trial.columns.get("confidence"))
    )
    if texts:
        yield omission(
            f"In the column confidence, the classification passes over {listed(texts)}. It takes only "
            "numbers that do not look like a code for a missing value. If these are ratings, write them as "
            "numbers or, if they are numbers, add --missing confidence= with nothing after the =."
        )
