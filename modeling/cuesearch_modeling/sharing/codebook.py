"""What each column of an export means. A name means the same in every table that has it."""

from collections.abc import Mapping

import pandas as pd

from cuesearch_modeling.data.trials_table import PREDICTION_PREFIX

MEANINGS: Mapping[str, str] = {
    "participant": "The participant's ID, as text.",
    "condition": "The participant's condition. Empty if the study has none.",
    "kind": "real, pilot, simulated or replay. Only real sessions belong in a paper.",
    "excluded": "The exclusion rules that the participant broke. Empty for those who are included.",
    "protocol": "The protocol's name, and the fingerprint of its version.",
    "cue_set": "Which rows of the cues table apply.",
    "stopping": "When a choice was allowed: free, after-first or forced.",
    "weights": "The weights of the weighted sum: validity, log-odds, chance-corrected or weight.",
    "has_clicks": "1 if the order of opening is known, and 0 if not, as on an open board.",
    "validities_shown": "1 if the board showed the validities, else 0.",
    "screen_order": "The cues from the top of the screen down, joined by semicolons.",
    "trial": "The trial's place in the session, from 1. Practice is not exported.",
    "block": "The block's name.",
    "item": "The pair's name in the table of items.",
    "name_a": "The name of the option shown as A.",
    "name_b": "The name of the option shown as B.",
    "choice": "The option chosen, A or B, as shown on the screen. Empty after a timeout.",
    "correct": "The option that was the right answer, A or B. Empty if there is none.",
    "right": "1 if the choice was the right answer, else 0. Empty without a choice or a right answer.",
    "timed_out": "1 if the deadline passed before a choice, else 0.",
    "feedback": "1 if the protocol gave feedback on this trial, else 0.",
    "response_seconds": "Seconds from the board's appearance to the choice. Empty if interrupted.",
    "confidence": "The rating after the choice, from 1 (least sure).",
    "searched": "The cues opened, in order, joined by semicolons. A half-open row does not count.",
    "n_searched": "The number of cues opened.",
    "depth": "Depth of search: the share of the cues that were opened.",
    "n_after_first": "Cues opened after the first discriminating one. Empty if none discriminated.",
    "blind": "1 if no discriminating cue was open at the choice, else 0. Empty if the pair has none.",
    "n_cells": "The number of cells opened, on a board that opens single cells.",
    "payne_index": "Steps within an option minus steps within a cue, divided by their sum (Payne, 1976): "
    "-1 is search by cue, 1 search by option. Empty without such a step.",
    "strategy_measure": "The same contrast, standardised against random clicks (Böckenholt & Hynan, 1994). "
    "Negative is search by cue. Empty with fewer than two cells opened.",
    "cost": "Points charged for a trial's clicks, or for one click. In the cues table, the cue's surcharge.",
    "points": "What the trial earned: reward or penalty, less costs.",
    "interrupted": "1 if the session was stopped and resumed during this trial, else 0.",
    "advised": "1 if the live classification picked this pair, else 0.",
    "click": "The place of the click among the trial's openings, from 1.",
    "cue": "The cue's name.",
    "side": "The option whose cell was opened, A or B. Empty where a click opens a whole row.",
    "screen_row": "The cue's row on the screen, from 1 at the top.",
    "favours": "The option that the cue speaks for, A or B. Empty if it does not discriminate.",
    "seconds": "Seconds from the board's appearance to the click. Empty after an interruption.",
    "trials": "The number of finished trials, timeouts included.",
    "planned_trials": "The number of trials in a whole session.",
    "timeouts": "The number of trials that timed out.",
    "accuracy": "The mean of right.",
    "median_seconds": "The median of response_seconds.",
    "mean_searched": "The mean of n_searched.",
    "mean_after_first": "The mean of n_after_first.",
    "blind_share": "The mean of blind.",
    "earnings": "Points after the last finished trial, starting points included.",
    "wrong_answers": "Wrong attempts at the comprehension questions.",
    "ending": "completed, sure (stopped once the strategy was clear), stopped, failed, or none.",
    "reveal": "What a click opened: row or cell; or open, for a board that needs no clicks.",
    "simulated_as": "The behaviour of a simulated participant.",
    "seed": "The seed of the order of rows, trials and sides.",
    "cuesearch_version": "The version of cuesearch that started the session.",
    "label": "The cue's wording on the board.",
    "validity": "How often the cue points to the right answer when it discriminates, as the study states it.",
    "discrimination": "How often the cue discriminates, as the study states it.",
    "weight": "The cue's own weight in a weighted sum.",
    "minimum": "The low end of the range by which the cue's values are scaled.",
    "maximum": "The high end of that range.",
    "tolerance": "A difference up to this size does not discriminate.",
    "delay_seconds": "The cue's own delay in opening, in seconds.",
    "direction": "Whether the higher or the lower value is better.",
    "label_0": "The wording of the value 0 on the board.",
    "label_1": "The wording of the value 1 on the board.",
    "unit": "The unit of the cue's values.",
}


def meaning(column: str, described: Mapping[str, str]) -> str:
    """`described` has what a dataset's authors say of the columns that they added."""
    if column.startswith(("a_", "b_")):
        return f"The value of the cue {column[2:]} for the option shown as {column[0].upper()}."
    if column.startswith(PREDICTION_PREFIX):
        return f"The probability of A under the strategy {column.removeprefix(PREDICTION_PREFIX)}."
    return MEANINGS.get(column) or described.get(column) or "Added by the dataset's authors."


def codebook(tables: Mapping[str, pd.DataFrame], described: Mapping[str, str]) -> pd.DataFrame:
    rows = [(name, c, meaning(c, described)) for name, frame in tables.items() for c in frame.columns]
    return pd.DataFrame(rows, columns=["table", "column", "description"])
