"""The calls whose results must never move, on the simulated people in `format_1_results`."""

import cuesearch
from support.paths import FORMATS

FOLDER = FORMATS / "format_1_results"
CHOICE_MODELS = ["ttb", "ttb-d", "ttb-weighted", "ttb-own", "wadd", "tally", "guess", "exemplar"]
MIXTURES = ["search-only", "search-and-stop", "ttb+wadd", "ttb+wadd+tally"]
ORDERS = [f"order:{name}" for name in ("validity", "discrimination", "weighted", "screen", "own", "random")]
STOPS = [f"stop:{name}" for name in ("first", "all", "mixed", "threshold", "count", "guess")]


def _study(weights):
    return cuesearch.load(FOLDER / "trials.csv", weights=weights)


CALLS = {
    "fit": lambda: cuesearch.fit(_study("validity"), CHOICE_MODELS + MIXTURES + ORDERS + STOPS, check=True),
    "fit-log-odds": lambda: cuesearch.fit(_study("log-odds"), ["wadd", "search-and-stop", *STOPS]),
    "group": lambda: cuesearch.group(_study("validity"), ["ttb", "ttb+wadd", "stop:first"]).table,
    "correspondence": lambda: cuesearch.correspondence(_study("validity")),
}
