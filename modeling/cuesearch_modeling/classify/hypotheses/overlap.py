"""Finding the settings that do the same on a task's items. Of those, each counts as the simplest.

There is one measure for all rules. The agreement of two settings on an item is Σ √(p·q) over what a person
can do there, which is 1 if they act alike and 0 if they never do.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from cuesearch_shared.compiled import compiled, compiled_helper
from cuesearch_shared.strategies.cue_arrays import Array, IndexArray, Mask
from cuesearch_shared.strategies.rules.rule import Setting

# Two rules count as one if they differ on fewer than this share of the trials, and on fewer than this many.
_SAME_SHARE, _SAME_TRIALS = 0.1, 1
_SOFT_FACTOR = 3  # a softmax can mimic more, so a setting with one has to differ this much more


def least_agreement(n_items: int) -> float:
    """Return the mean agreement above which two rules count as one, in a session of so many trials."""
    return 1 - min(_SAME_SHARE, _SAME_TRIALS / max(n_items, 1)) + 1e-9


@dataclass(frozen=True, eq=False)
class Conduct:
    """How one or more strategies stop and choose on a sample of searches, under each setting.

    Without clicks a search has a single moment, and there is a single stop setting.

    Attributes:
        ends: the probability that a search ends at each moment, shape (stop setting, moment).
        choices: shape (choice setting, moment, option). Personal settings are those of a contrary person.
        stop_prior, choice_prior: the settings' probabilities. The first of each that is not 0 is the default.
        choice_settings: their traits.
        compared_on: the first so many moments show whether it does the same as something simpler.
        cues_are_ranked: whether the study says which cues matter most.
        takes_settings: whether single settings of a less simple strategy may count as this.
    """

    ends: Array
    choices: Array
    stop_prior: Array
    choice_prior: Array
    choice_settings: Sequence[Setting]
    compared_on: int
    cues_are_ranked: bool
    takes_settings: bool = True

    @cached_property
    def is_soft(self) -> Mask:
        """Whether each choice setting has a softmax."""
        return np.array([any(trait.is_soft for trait in setting) for setting in self.choice_settings])

    @cached_property
    def sharp_forms(self) -> IndexArray:
        """For each choice setting, the index of its form without a softmax."""
        return np.maximum.accumulate(np.arange(len(self.is_soft)) * ~self.is_soft)

    @cached_property
    def standard_choice(self) -> int:
        """The index of the choice setting that its label usually means.

        That is the default. But where nothing ranks the cues, it is the first that is personal, if any is.
        """
        settings = np.flatnonzero(self.choice_prior).tolist()
        personal = [one for one in settings if any(trait.is_personal for trait in self.choice_settings[one])]
        return int(personal[0] if personal and not self.cues_are_ranked else settings[0])

    @cached_property
    def stands_for_others(self) -> Mask:
        """Whether others may count as each choice setting. It has to be the same for everybody, and usual."""
        return np.array(
            [
                not any(trait.is_personal or trait.is_unusual for trait in setting)
                for setting in self.choice_settings
            ]
        )


class Moved(NamedTuple):
    """The settings that count as a simpler conduct.

    Attributes:
        share: the part of the prior that goes with them.
        has_standard: whether one of them is the standard form.
        choice_traits: the names of the traits of the choice settings among them that have no softmax.
    """

    share: float
    has_standard: bool
    choice_traits: frozenset[str] = frozenset()


class Overlap(NamedTuple):
    """What remains of one `Conduct`.

    Attributes:
        stops, choices: which of its settings remain.
        moved: for each simpler conduct that took settings of it, by index, what it took.
    """

    stops: Mask
    choices: Mask
    moved: dict[int, Moved]

    @property
    def remains(self) -> bool:
        return bool(self.stops.any() and self.choices.any())


def find_overlaps(
    conducts: Sequence[Conduct],
    order: Sequence[int],
    threshold: float,
    differ_otherwise: Callable[[int, int], bool] = lambda one, other: False,
    *,
    keeps_soft_forms: bool = False,
) -> list[Overlap]:
    """Return what remains of each conduct, taking them in this order of their indexes, simplest first.

    Of a conduct with several stop settings, those go that do the same as a simpler one under the default
    choice, and so do the further choice settings that do the same as a coin. Of any other, the choice
    settings go, each with its soft forms. A soft form also goes by itself, unless `keeps_soft_forms`. A
    standard choice that is partly random never counts as a soft form of a simpler conduct. Where further
    evidence makes two conducts `differ_otherwise`, the default choice stays all the same. That evidence is
    too weak to rest an unusual setting on.
    """
    overlaps: dict[int, Overlap] = {}
    rivals: dict[int, _Settings] = {}  # what remains of the simpler conducts, and may stand for others
    for index in order:
        conduct = conducts[index]
        distinct = {other for other in rivals if differ_otherwise(index, other)}
        overlap = overlaps[index] = _overlap(conduct, rivals, distinct, threshold, keeps_soft_forms)
        if overlap.remains:
            rivals[index] = _Settings(conduct, overlap.stops, overlap.choices & conduct.stands_for_others)
    return [overlaps[index] for index in range(len(conducts))]


class _Settings(NamedTuple):
    """Some of a conduct's stop settings, and some of its choice settings."""

    conduct: Conduct
    stops: Mask
    choices: Mask


def _overlap(
    conduct: Conduct,
    rivals: Mapping[int, _Settings],
    distinct: set[int],
    threshold: float,
    keeps_soft_forms: bool,
) -> Overlap:
    """Return what remains of a conduct once each of its rivals in turn has taken what does the same.

    The rivals in `distinct` leave it its default choice, with the soft forms of that, and its whole prior.
    """
    stops, choices = conduct.stop_prior > 0, conduct.choice_prior > 0
    by_stops = np.count_nonzero(stops) > 1
    prior = conduct.stop_prior if by_stops else conduct.choice_prior
    thresholds = np.where(conduct.is_soft, 1 - _SOFT_FACTOR * (1 - threshold), threshold)
    default_choice = _only_first(choices)
    standard = (prior > 0).argmax() if by_stops else conduct.standard_choice
    moved = {}
    for index, rival in rivals.items():
        ours = _Settings(conduct, stops, default_choice if by_stops else choices)
        is_same = _do_the_same(ours, rival, thresholds)
        if by_stops:  # slips mimic a rare departure from the rival's usual stop, however long the session is
            usual = rival._replace(stops=_only_first(rival.stops))
            is_same |= _do_the_same(ours, usual, np.full_like(thresholds, 1 - _SAME_SHARE + 1e-9))
        elif is_same[:, standard].any() and _is_partly_random(conduct, threshold):  # noise can imitate that
            without_noise = rival._replace(choices=rival.choices & ~rival.conduct.is_soft)
            is_same[:, standard] = _do_the_same(ours, without_noise, thresholds)[:, standard]
        if not np.count_nonzero(is_same):
            continue
        if by_stops:
            lost = is_same.any(axis=1)
        else:
            is_same_choice = is_same.any(axis=0) & ~(conduct.is_soft & keeps_soft_forms)
            lost = (is_same_choice | is_same_choice[conduct.sharp_forms]) & choices
            if index in distinct:
                lost &= ~default_choice[conduct.sharp_forms]
        share = float(prior[lost].sum())
        if share > 0 and (rival.conduct.takes_settings or share > 1 - 1e-9):
            sharp = () if by_stops else compress(conduct.choice_settings, lost & ~conduct.is_soft)
            traits = frozenset(trait.name for setting in sharp for trait in setting)
            if index in distinct:
                moved[index] = Moved(0.0, has_standard=False, choice_traits=traits)
            else:
                moved[index] = Moved(share, has_standard=bool(lost[standard]), choice_traits=traits)
            stops, choices = (stops & ~lost, choices) if by_stops else (stops, choices & ~lost)
    if by_stops and stops.any():
        is_coin = _choose_as_a_coin(conduct, stops, thresholds) & ~(conduct.is_soft & keeps_soft_forms)
        choices = choices & ~(is_coin | is_coin[conduct.sharp_forms]) | default_choice
    return Overlap(stops, choices, moved)


def _is_partly_random(conduct: Conduct, threshold: float) -> bool:
    """Return whether the standard choice differs from always taking its most probable option."""
    ends = conduct.ends[conduct.stop_prior.argmax(), : conduct.compared_on]
    agreements = np.sqrt(conduct.choices[conduct.standard_choice, : conduct.compared_on].max(axis=1))
    return bool(agreements @ ends <= threshold * ends.sum())


def _choose_as_a_coin(conduct: Conduct, stops: Mask, thresholds: Array) -> Mask:
    """Return whether each choice setting does the same as a coin, where the first of these stops ends."""
    ends = conduct.ends[stops.argmax(), : conduct.compared_on]
    moments = np.flatnonzero(ends)
    agreements = np.sqrt(conduct.choices[:, moments] / conduct.choices.shape[2]).sum(axis=2)
    return np.asarray(agreements @ ends[moments] > thresholds * ends.sum())


def have_same_defaults(one: Conduct, other: Conduct, threshold: float) -> bool:
    """Return whether two conducts do the same under their default settings."""
    ours, theirs = (
        _Settings(conduct, _only_first(conduct.stop_prior > 0), _only_first(conduct.choice_prior > 0))
        for conduct in (one, other)
    )
    return bool(_do_the_same(ours, theirs, np.full(len(one.choices), threshold)).any())


def can_imitate(one: Conduct, other: Conduct, threshold: float) -> bool:
    """Return whether a plain setting of one conduct does what the other's default does."""
    default = _Settings(other, _only_first(other.stop_prior > 0), _only_first(other.choice_prior > 0))
    settings = _Settings(one, one.stop_prior > 0, one.stands_for_others & ~one.is_soft)
    return bool(_do_the_same(default, settings, np.full(len(other.choices), threshold)).any())


def _only_first(mask: Mask) -> Mask:
    return np.asarray(np.arange(len(mask)) == mask.argmax())


def _do_the_same(ours: _Settings, theirs: _Settings, thresholds: Array) -> Mask:
    """Return whether each of our settings does the same as one of theirs, (stop setting, choice setting).

    That takes a mean agreement above the choice setting's threshold, with their closest stop setting.
    """
    one, other = ours.conduct, theirs.conduct
    is_same = np.zeros((len(ours.stops), len(ours.choices)), dtype=bool)
    _compare_settings(
        one.ends,
        ours.stops,
        one.choices,
        ours.choices,
        other.ends,
        theirs.stops,
        other.choices,
        theirs.choices,
        one.compared_on,
        thresholds,
        is_same,
    )
    return is_same


@compiled
def _compare_settings(
    ends: Array,
    has_stop: Mask,
    choices: Array,
    has_choice: Mask,
    other_ends: Array,
    other_has_stop: Mask,
    other_choices: Array,
    other_has_choice: Mask,
    n_moments: int,
    thresholds: Array,
    is_same: Mask,
) -> None:
    n_searches = ends[0, :n_moments].sum()
    for stop in range(len(ends)):
        if not has_stop[stop]:
            continue
        our_ends = ends[stop, :n_moments]
        moments = our_ends.nonzero()[0]
        closest, on_stops = _closest_stop(our_ends, moments, other_ends, other_has_stop)
        if on_stops <= (1 - _SAME_SHARE) * n_searches:
            continue
        end_together = np.empty(len(moments))
        for index, moment in enumerate(moments):
            end_together[index] = math.sqrt(our_ends[moment] * other_ends[closest, moment])
        for choice in range(len(choices)):
            if has_choice[choice]:
                room = on_stops - thresholds[choice] * n_searches
                is_same[stop, choice] = _has_close_choice(
                    choices[choice], other_choices, other_has_choice, moments, end_together, room
                )


@compiled_helper
def _closest_stop(
    ends: Array, moments: IndexArray, other_ends: Array, other_has_stop: Mask
) -> tuple[int, float]:
    """Return the other stop setting that agrees best with ends at these moments, and the summed agreement."""
    closest, highest = 0, 0.0
    for other in range(len(other_ends)):
        if other_has_stop[other]:
            agreement = 0.0
            for moment in moments:
                agreement += math.sqrt(ends[moment] * other_ends[other, moment])
            if agreement > highest:
                closest, highest = other, agreement
    return closest, highest


@compiled_helper
def _has_close_choice(
    choices: Array, others: Array, is_compared: Mask, moments: IndexArray, weights: Array, room: float
) -> bool:
    """Return whether the weighted disagreement with one of the others sums to less than `room`."""
    for other in range(len(others)):
        if not is_compared[other]:
            continue
        room_left, index = room, 0
        while room_left > 0 and index < len(moments):
            moment, agreement = moments[index], 0.0
            for option in range(choices.shape[1]):
                agreement += math.sqrt(choices[moment, option] * others[other, moment, option])
            room_left -= weights[index] * (1 - agreement)
            index += 1
        if room_left > 0:
            return True
    return False
