"""What each column of an export means. A name means the same in every table that has it."""

from collections.abc import Collection, Mapping

import pandas as pd

from cuesearch_modeling.data.tables.recalled_columns import is_recalled_column
from cuesearch_modeling.data.tables.rows import PREDICTION_PREFIX
from cuesearch_shared.loading.cue_tables.item_columns import BY_TRIAL_PREFIXES, LETTERS
from cuesearch_shared.strategies.experience import MEMORIES, USUAL_MEMORY
from cuesearch_shared.tables.table import column_heading, column_key

EXPERIENCE_PREFIX = "experienced_"
MEANINGS: Mapping[str, str] = {
    "participant": "The participant's ID, as text.",
    "condition": "The participant's condition. Empty if the study has none.",
    "kind": "The kind of session: real, pilot, simulated or replay. Only real sessions belong in a paper.",
    "excluded": "The exclusion rules that the participant broke. Empty for those who are included.",
    "protocol": "The protocol's name, and the fingerprint of its version.",
    "cue_set": "The name of the set of cues that this participant had. The cues table has a row for "
    "each cue in each set.",
    "stopping": "When a choice was allowed: at any time (free), or once a cue had discriminated "
    "(after-first). forced is like after-first, but nothing more could be opened then.",
    "weights": "Where the weighted sum gets the cues' weights: validity, log-odds, chance-corrected, "
    "weight, by-trial or inferred.",
    "has_clicks": "1 if the order of opening is known, and 0 if not, as on an open board.",
    "trials_before_change": (
        "The numbers of analysed trials after which the hidden validities changed, joined by "
        "semicolons. 0 if they never changed."
    ),
    "validities_shown": "1 if the board showed the validities, else 0. Empty if the data do not say.",
    "order_unknown": "1 if the data did not give the order of the trials, so that trial only counts rows.",
    "validities_counted": "1 if the study stated no validities, so that they were counted from the trials.",
    "discrimination_counted": "1 if the study stated no discrimination rates, so that they were counted from "
    "the trials.",
    "screen_order": "The cues in their order on the screen, joined by semicolons.",
    "among_strategies": "The strategies that the protocol allows in the classification, joined by "
    "semicolons. Empty if it allows all.",
    "trial": "The trial's place in the session from 1, or its number in another program's table. Practice "
    "is either left out, or has 1 in training_trial.",
    "block": "The block's name.",
    "position": "The place of the trial's block in this session, from 1. Interleaved blocks share one.",
    "training_trial": "1 for a trial of a training block, which analyses leave out unless asked, else 0.",
    "with_training": "1 if the protocol has its training trials analysed too.",
    "block_repeat": "In a block that repeats until a criterion is met, the number of the repeat, from 1.",
    "met_criterion": "1 if every criterion, of a block or of learning objects, was met, and 0 if one ran out "
    "of repeats.",
    "criterion_repeats": "The number of repeats that the participant finished in blocks with a criterion.",
    "recall_repeats": "The number of repeats that the participant finished in learning the objects.",
    "recall_accuracy": "The share of the objects' values that were right in the last repeat of the learning.",
    "final_test_accuracy": "The share of the objects' values that were right in the final test. Empty unless "
    "that was finished.",
    "recall_repeat": "The number of the repeat, from 1. A repeat asks for every value of every object, and "
    "the final test is the last.",
    "last_learning": "1 in the repeat that ended the learning, whose answers the classifier uses, else 0.",
    "final_test": "1 in the test after the last choice, which had no feedback, else 0.",
    "object": "The object's name.",
    "recalled_value": "The value that the participant gave.",
    "true_value": "The object's value on this cue.",
    "recalled_right": "1 if recalled_value is true_value, else 0.",
    "order": "The order in which this participant had the blocks.",
    "item": "The item's name in the table of items.",
    "first_difference": "The rank of the best cue that discriminates, where 1 is the most valid or important "
    "cue. Empty if none discriminates, or if the cues have no ranking. Where hidden "
    "validities change, cues are ranked by the participant's experience.",
    "choice": "The option chosen, by its place on the screen, from A. Empty after a timeout.",
    "correct": "The option that was the right answer. Empty if there is none.",
    "right": "1 if the choice was the right answer, else 0. Empty without a choice or a right answer.",
    "timed_out": "1 if the deadline passed before a choice, else 0.",
    "feedback": "1 if the participant was told the right answer, else 0. Being told a gamble's outcome does "
    "not count. Empty if the data do not say.",
    "response_seconds": "Seconds from the board's appearance to the choice. Empty if interrupted, or with an "
    "untrusted_time.",
    "deadline_seconds": "The deadline that a timed-out trial exceeded, with any waited_seconds. Empty "
    "after a choice, an interruption or an untrusted_time.",
    "confidence": "The rating after the choice, from 1 (least sure), or the slider's percentage.",
    "by_key": "1 if the choice was made with its key, and 0 if its button was clicked.",
    "searched": "Every opening in order, joined by semicolons: a cue, or a cell as option:cue.",
    "searched_seconds": "The duration_seconds of each opening in searched, joined by semicolons.",
    "n_openings": "The number of openings, repeats included.",
    "min_trials": "The number of trials that a participant needs to count in group results. If it is "
    "empty, they must have finished all trials.",
    "max_openings": "The most openings that a trial allowed. Empty if there was no limit.",
    "n_searched": "The number of cues opened for all options. A half-open row does not count.",
    "depth": "Depth of search: the share of the cues that were opened or, where a click opens one cell, the "
    "share of the cells.",
    "n_after_first": "Cues opened after the first discriminating one. Empty if none discriminated.",
    "blind": "1 for a blind choice, before which neither a discriminating cue nor a part of a row "
    "was opened, else 0. It is 0 for a timeout, and empty if no cue discriminates.",
    "n_cells": "The number of different cells opened, on a board that opens single cells.",
    "payne_index": "Steps within an option minus steps within a cue, divided by their sum (Payne, 1976): "
    "-1 is search by cue, 1 search by option. Empty without such a step.",
    "strategy_measure": "The direction of search, standardised against random clicks (Böckenholt & Hynan, "
    "1994). Negative is search by cue, and positive by option. Empty with fewer than two "
    "cells opened.",
    "seconds_per_opening": "The mean of searched_seconds. Empty if any is not known.",
    "best_cue_time_share": "The share of searched_seconds that went to the most important cue (Payne, "
    "Bettman & Johnson, 1988). If several are equally important, their mean.",
    "cue_time_variance": "The variance of the cues' shares of searched_seconds. An unopened cue counts as 0, "
    "and the divisor is the number of cues.",
    "option_time_variance": "The variance of the options' shares of searched_seconds, on a cell board.",
    "relative_accuracy": "How good the choice was, where 1 is the best option and 0 a random one: (chosen - "
    "mean) / (best - mean) of the options' expected values or weighted sums. Empty without "
    "stated weights, without a choice, or if all options are equally good.",
    "cost": "Points charged for a trial's clicks, or for one click. In the cues table, what "
    "this cue costs on top of the protocol's cue_cost.",
    "points": "What the trial earned: reward or penalty, less costs.",
    "block_reward": "The points that a right choice won in this block. Empty means 0.",
    "block_penalty": "The points that a wrong choice lost in this block. Empty means 0.",
    "block_cue_cost": "The points that any opening cost in this block, beside the cue's own. Empty means 0.",
    "block_delay_seconds": "The delay of any opening in this block, beside the cue's own. Empty means 0.",
    "gamble_outcome": "What the chosen gamble paid, in place of a reward. Empty if none was played.",
    "interrupted": "1 if the session was stopped and resumed, or its page reloaded, during this trial, "
    "else 0.",
    "untrusted_time": "1 if the browser gave a time for this trial that was more than 2 s from the host's, "
    "or waited that long for the host, else 0.",
    "lost_focus": "1 if the participant was in another tab or program during any of this trial, else 0.",
    "waited_seconds": "How long the participant waited for values from the host. It is part of "
    "response_seconds, so subtract it to compare conditions. It did not count against a deadline.",
    "online": "1 for a session in the participant's own browser.",
    "focus_losses": "How often the participant was in another tab or program during a trial.",
    "can_hover": "1 if the participant's device had a mouse or a touchpad, else 0.",
    "page_width": "The width of the page in CSS pixels, when it was last loaded.",
    "advised": "1 if the live classification picked this item, else 0.",
    "practice_trial": "The number of the practice trial, from 1.",
    "cells_seen": "The cells that were open at any time, each as option:cue, joined by semicolons.",
    "click": "The place of the click among the trial's openings, from 1.",
    "cue": "The cue's name.",
    "side": "The option whose cell was opened. Empty where a click opens a whole row.",
    "screen_row": "The cue's place on the screen, from 1 at the top, or at the left if options are rows.",
    "favours": "The best options on this cue, joined by semicolons. Empty if it does not discriminate.",
    "seconds": "Seconds from the board's appearance to the click. Empty after an interruption or an "
    "untrusted_time.",
    "duration_seconds": "Seconds from the value's appearance until its box closed, another opened or the "
    "trial ended. Empty if not known.",
    "trials": "The number of finished trials, timeouts included, without training unless with_training.",
    "planned_trials": "The number of trials in a whole session, counted in the same way as trials.",
    "timeouts": "The number of trials that timed out.",
    "accuracy": "The share of the participant's choices that were right.",
    "median_seconds": "The participant's median response time, in seconds.",
    "mean_searched": "The mean number of cues opened for all options in a trial (n_searched).",
    "mean_cells": "The mean number of different cells opened in a trial (n_cells).",
    "mean_after_first": "The mean number of cues opened after the first discriminating one (n_after_first).",
    "mean_payne_index": "The mean of the trials' payne_index: -1 is search by cue, 1 search by option.",
    "blind_share": "The share of the trials with a blind choice: the mean of the column blind.",
    "earnings": "Points after the last finished trial, starting points included.",
    "live_strategies": "How the service classified: the files of the lab's own strategies and priors, with "
    "their hashes, and any --among and --without.",
    "wrong_answers": "Wrong attempts at the comprehension questions.",
    "ending": "How the session ended: completed, sure (ended early because the strategy was clear), "
    "screened_out, stopped, failed, or none if the log has no end.",
    "reveal": "What a click opened: row or cell; open, for a board that needs no clicks; or memory, for "
    "names alone.",
    "opening": "How a box opened: click-stay, click-close (it closed at the next click) or hover. Where "
    "blocks differ, all are listed.",
    "simulated_as": "The strategy that a simulated participant followed. Empty for a person.",
    "seed": "The seed of the order of rows, trials and sides.",
    "cuesearch_version": "The version of cuesearch that started the session.",
    "label": "The cue's wording on the board.",
    "validity": "How often the cue points to the right answer when it discriminates. Where the study states "
    "none, it is counted from the items.",
    "discrimination": "How often the cue discriminates. Where the study states no rate, it is counted "
    "from the items.",
    "weight": "The cue's weight, as the study states it or as the participant rated its importance.",
    "minimum": "The low end of the range by which the cue's values are scaled.",
    "maximum": "The high end of the range by which the cue's values are scaled.",
    "tolerance": "A difference up to this size does not discriminate.",
    "delay_seconds": "The seconds that opening this cue takes, on top of the protocol's "
    "opening_delay_seconds.",
    "direction": "Whether the higher or the lower value is better.",
    "label_0": "The wording of the value 0 on the board.",
    "label_1": "The wording of the value 1 on the board.",
    "probability_of": "The outcome of a gamble that this cue is the probability of. If all options share it, "
    "its values are in weight_<outcome>.",
    "unit": "The unit of the cue's values.",
    "cutoff": "The worst value that still passes, as the study states it.",
    "levels": "The words that are the cue's values, from least to most, joined by semicolons.",
    "variable": "The name of a factor, an answer or a column of the items, as an analysis takes it.",
    "in_column": "The column that has this variable's values. It differs from the variable's name if "
    "another column already had that.",
    "role": "Where the variable comes from: factor, design (the blocks and their order), answer, "
    "item (a column of the items), or kept (from another table).",
    "level": "One of the variable's levels or answers. Empty if it holds numbers, or the protocol "
    "lists none.",
    "level_order": "The level's place in the protocol. The first is the reference.",
    "question": "The question's wording.",
    "typed_text": "What the participant typed. It may name them or others, so read it before you share it.",
    "experimenter_note": "An experimenter's note on the session. It may name people, so read it before you "
    "share it.",
}


def build_codebook(tables: Mapping[str, pd.DataFrame], added_meanings: Mapping[str, str]) -> pd.DataFrame:
    """Return a row for each column of each table, with what it means.

    `added_meanings` describe the columns that a protocol or a dataset's authors have added.
    """
    cue_keys = set(map(column_heading, tables["cues"]["cue"]))
    rows = [
        (table, column, _column_meaning(column, added_meanings, cue_keys))
        for table, frame in tables.items()
        for column in frame.columns
    ]
    return pd.DataFrame(rows, columns=["table", "column", "description"])


def _column_meaning(column: str, added_meanings: Mapping[str, str], cue_keys: Collection[str]) -> str:
    prefix, _, rest = column.partition("_")
    if prefix in LETTERS and rest in cue_keys:
        return f"The value of the cue {rest} for the option shown as {prefix.upper()}."
    if prefix in BY_TRIAL_PREFIXES and rest in cue_keys:
        return f"The {prefix} of the cue {rest} on this trial."
    if f"{prefix}_" == EXPERIENCE_PREFIX and rest in cue_keys:
        return (
            f"The validity of the cue {rest} in the participant's experience before this trial: "
            "(right + 1) / (right + wrong + 2), over the trials with feedback on which it was opened and "
            f"differed. The counts fade by {MEMORIES[USUAL_MEMORY].per_occasion:g} at each such trial."
        )
    if is_recalled_column(column, cue_keys):
        return f"What the participant last recalled, while learning, as the value in {rest}."
    if prefix == "name" and rest in LETTERS:
        return f"The name of the option shown as {rest.upper()}."
    if column.startswith(PREDICTION_PREFIX):
        return (
            f"The probability of A under the strategy {column.removeprefix(PREDICTION_PREFIX)}. "
            "With more than two options, that of each option, joined by ;."
        )
    return MEANINGS.get(column) or added_meanings.get(column_key(column)) or "Added by the dataset's authors."
