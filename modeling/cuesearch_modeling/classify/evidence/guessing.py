"""Whether a person is guessing at present, judged by what they choose and not by how they search.

The classification weighs clicks above choices and learns each person's rate of errors. So it may take a
guesser who clicks in an orderly way for a careless user of a strategy. This filter answers only the one
question, and lets old trials fade, so that it can raise an alarm while the session is running.
"""

import numpy as np

from cuesearch_shared.strategies.board_states import BoardStates
from cuesearch_shared.strategies.cue_arrays import Array, argmax_shares
from cuesearch_shared.strategies.rules.lexicographic import CuePriority, lexicographic_choice
from cuesearch_shared.strategies.rules.rule import with_slips

_GUESSING_PRIOR = 0.1
_CHANGE_RATE = 0.01  # before each trial, the probability that the state is drawn anew from the prior
_ERROR_RATES = np.array(
    [[0.02], [0.1], [0.3]]
)  # how often the choice of someone who follows a rule is random
_RULES_ON_OPEN_CUES = 4


class GuessingFilter:
    """A forward filter for a hidden Markov model. Its states are guessing, and each rule at each error rate.

    Call `observe` with each choice. `probability` is then that of guessing on that trial.

    Args:
        prior: of the rules that predict a choice from the whole board, shape (rule,).
        has_clicks: adds the rules that predict it from what was opened, which get half of the prior. So
            someone who opens little, and goes by that, is not taken for a guesser.
    """

    def __init__(self, prior: Array, n_options: int, *, has_clicks: bool) -> None:
        prior = prior / prior.sum()
        if has_clicks:
            prior = np.append(prior, np.full(_RULES_ON_OPEN_CUES, 1 / _RULES_ON_OPEN_CUES)) / 2
        self._n_options = n_options
        self._rule_prior = np.tile((1 - _GUESSING_PRIOR) * prior / len(_ERROR_RATES), (len(_ERROR_RATES), 1))
        self._rules = self._rule_prior  # the posterior, shape (error rate, rule)
        self.probability = _GUESSING_PRIOR

    def observe(self, by_rule: Array, choice: int, seen: BoardStates | None) -> None:
        """Take in a choice, its probability under each rule, and what was open then, if that is known."""
        if seen is not None:
            by_rule = np.append(by_rule, _choices_on_open_cues(seen)[:, choice])
        rules = (1 - _CHANGE_RATE) * self._rules + _CHANGE_RATE * self._rule_prior
        guessing = (1 - _CHANGE_RATE) * self.probability + _CHANGE_RATE * _GUESSING_PRIOR
        rules *= with_slips(by_rule, _ERROR_RATES, self._n_options)
        guessing /= self._n_options
        total = float(rules.sum()) + guessing
        self._rules, self.probability = rules / total, guessing / total


def _choices_on_open_cues(seen: BoardStates) -> Array:
    """Return the choices by first cue, best cue, weighted sum and majority, shape (rule, option)."""
    by_one_cue = [
        lexicographic_choice(seen, priority) for priority in (CuePriority.FIRST_OPENED, CuePriority.BEST)
    ]
    return np.concatenate([*by_one_cue, argmax_shares(seen.relative_sums), argmax_shares(seen.votes)])
