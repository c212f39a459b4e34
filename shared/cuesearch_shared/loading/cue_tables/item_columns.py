"""Reading the columns that describe a trial's options, which tables of items and of trials have in common.

Columns:
    a_<cue>, b_<cue>: Each option's value on each cue, as in `a_rent` and `b_rent`. Further options have
        `c_<cue>` up to `h_<cue>`. A binary cue's values may be 1 and 0, Yes and No, + and −, or the cue's own
        labels.
    correct: The letter of the right option. Leave this column out in a preference task.
    item: The item's name or number.
    name_a, name_b, picture_a, picture_b: Each option's name, and the file of its picture. Further options
        have further letters.
    weight_<cue>, cost_<cue>: The cue's weight and cost on this item, in place of those in the table of cues.
        For gambles whose options share their probabilities, an outcome's weight is its probability.
"""

from collections.abc import Iterable, Sequence

from cuesearch_shared import limits
from cuesearch_shared.errors import closest_match, did_you_mean, quoted
from cuesearch_shared.loading.cue_tables.cue_table import CUE_COLUMNS, CueTable
from cuesearch_shared.loading.cue_tables.probabilities import check_probabilities
from cuesearch_shared.protocol.schema import OPTIONS, SIDE_WORDS, Item, Side
from cuesearch_shared.tables.cells import TableReader, TableRow
from cuesearch_shared.warnings import warn

LETTERS = tuple(SIDE_WORDS)  # of the options, as headings have them
BY_TRIAL_PREFIXES = ("weight", "cost")  # the columns of the table of cues that a trial may override


def option_letters(reader: TableReader, cue_table: CueTable) -> tuple[str, ...]:
    """Return the letters of a table's options: all up to the last that has a column of cue values."""
    count = limits.MIN_OPTIONS
    for number, letter in enumerate(LETTERS, start=1):
        if any(reader.has_column(f"{letter}_{key}") for key in cue_table.keys):
            count = max(count, number)
    return LETTERS[:count]


def require_value_columns(
    reader: TableReader, cue_tables: Iterable[CueTable], unused: Iterable[CueTable] = ()
) -> None:
    """Raise the table's problems unless it has every option's values for these cues, and for no others.

    Columns for the `unused` sets of cues are allowed, and not required.
    """
    required: list[str] = []
    cue_keys = {key for cue_table in unused for key in cue_table.keys}
    for cue_table in cue_tables:
        cue_keys.update(cue_table.keys)
        weight_columns = _weight_columns(cue_table)
        has_weights = any(map(reader.has_column, weight_columns))
        keys = cue_table.weighted_keys if has_weights else cue_table.keys
        required += [f"{letter}_{key}" for letter in option_letters(reader, cue_table) for key in keys]
        if has_weights:
            required += weight_columns
    reader.require_columns(list(dict.fromkeys(required)))
    for heading in reader.table.columns:
        _check_heading(reader, heading, cue_keys)
    reader.raise_problems()


def _check_heading(reader: TableReader, heading: str, cue_keys: set[str]) -> None:
    """Add a problem, or warn, if a heading looks like `<prefix>_<cue>` and its column would not be used."""
    prefix, _, cue = heading.partition("_")
    header_row = reader.table.header_row
    if cue in cue_keys:
        last_letter = OPTIONS[-1]
        is_past_last_option = prefix == chr(ord(last_letter) + 1).lower()
        if is_past_last_option and reader.has_column(f"{last_letter.lower()}_{cue}"):
            reader.add_problem(
                f"a trial has at most {limits.MAX_OPTIONS} options, A to {last_letter}", header_row, heading
            )
        elif prefix in CUE_COLUMNS and prefix not in BY_TRIAL_PREFIXES:
            warn(f"The column {quoted(heading)} is not used: a cue's {prefix} comes from the table of cues.")
    elif prefix == "a" and reader.has_column(f"b_{cue}") and cue not in ("picture", "image"):
        # a_x beside b_x looks like a cue's values, but x is no cue.
        message = "the table of cues has no such cue. Add it there, or rename the column"
        reader.add_problem(message, header_row, heading)
    elif prefix in BY_TRIAL_PREFIXES and cue and closest_match(cue, cue_keys):
        warn(f"The column {quoted(heading)} names no cue, and is not used. {did_you_mean(cue, cue_keys)}")


def count_options(row: TableRow, cue_table: CueTable, letters: Sequence[str]) -> int:
    """Return how many of the table's options, which have these `letters`, a row has values for.

    A row may leave the last ones empty, where conditions differ in their number of options.
    """
    for count in range(len(letters), limits.MIN_OPTIONS, -1):
        if any(row.value(f"{letters[count - 1]}_{key}") for key in cue_table.keys):
            return count
    return limits.MIN_OPTIONS


def read_boards(rows: Sequence[TableRow], cue_table: CueTable) -> list[Item]:
    """Return an item for each row of one table, with its cue values, options' names, weights and costs.

    The item's name, right answer and pictures are left for the caller to add.
    """
    if not rows:
        return []
    reader = rows[0].reader
    letters = option_letters(reader, cue_table)
    n_earlier_problems = len(reader.problems)
    options_by_row = _read_options(rows, cue_table, letters)
    has_names = any(reader.has_column(f"name_{letter}") for letter in letters)
    has_weights = reader.has_column(_weight_columns(cue_table)[0])
    has_costs = any(reader.has_column(f"cost_{key}") for key in cue_table.keys)
    items = [
        Item(
            name="",
            options=options_by_row[row.number],
            names=_read_names(row, len(options_by_row[row.number])) if has_names else (),
            weights=_read_weights(row, cue_table) if has_weights else None,
            costs=_read_costs(row, cue_table) if has_costs else None,
        )
        for row in rows
    ]
    if cue_table.has_probabilities:
        cues = [stated.cue for stated in cue_table.stated]
        faulty_rows = {problem.row for problem in reader.problems[n_earlier_problems:]}
        for row, item in zip(rows, items, strict=True):
            if row.number not in faulty_rows:  # a faulty cell reads as 0
                check_probabilities(row, item, cues)
    return items


def _read_options(
    rows: Sequence[TableRow], cue_table: CueTable, letters: Sequence[str]
) -> dict[int, tuple[tuple[float, ...], ...]]:
    """Return `Item.options` for each row, by the row's number.

    Rows that have the same number of options, and the same kind of probabilities, are read together.
    """
    groups: dict[tuple[int, bool], list[TableRow]] = {}
    for row in rows:
        if are_shared := bool(shared_cues(row, cue_table)):
            _refuse_own_probabilities(row, cue_table, letters)
        groups.setdefault((count_options(row, cue_table, letters), are_shared), []).append(row)
    options_by_row = {}
    for count, are_shared in sorted(groups):
        group = groups[count, are_shared]
        prefixes = [f"{letter}_" for letter in letters[:count]]
        by_option = cue_table.read_values(group, prefixes, are_shared=are_shared)
        by_row = zip(*by_option, strict=True)
        for row, options in zip(group, by_row, strict=True):
            options_by_row[row.number] = options
    return options_by_row


def shared_cues(row: TableRow, cue_table: CueTable) -> list[int]:
    """Return the indexes of the cues that are probabilities, if the row gives those as weights."""
    if not cue_table.has_probabilities or not any(map(row.value, _weight_columns(cue_table))):
        return []
    return [index for index, stated in enumerate(cue_table.stated) if stated.cue.probability_of]


def _refuse_own_probabilities(row: TableRow, cue_table: CueTable, letters: Sequence[str]) -> None:
    """Add a problem if a row with shared probabilities also has, or needs, those of single options."""
    probability_keys = [key for key in cue_table.keys if key not in cue_table.weighted_keys]
    own_columns = [f"{letter}_{key}" for letter in letters for key in probability_keys]
    if own_column := next(filter(row.value, own_columns), None):
        advice = "Give either each option's own, or those that all share as weight_<outcome>"
        row.add_problem(own_column, f"this row has two kinds of probabilities. {advice}")
    if len(probability_keys) < len(cue_table.weighted_keys):
        message = "shared probabilities need a cue with probability_of for every outcome in the table of cues"
        row.reader.add_problem(message, row.reader.table.header_row, _weight_columns(cue_table)[0])
        row.reader.raise_problems()


def _read_names(row: TableRow, option_count: int) -> tuple[str, ...]:
    """Return a name for each option, or none at all if all are empty."""
    names = tuple(row.wording(f"name_{letter}") for letter in LETTERS[:option_count])
    return names if any(names) else ()


def _weight_columns(cue_table: CueTable) -> list[str]:
    return [f"weight_{key}" for key in cue_table.weighted_keys]


def _read_weights(row: TableRow, cue_table: CueTable) -> tuple[float, ...] | None:
    """Return each cue's weight on this trial, or None if all are empty. If one is given, all must be.

    A cue that is a shared probability has the weight 0, since it speaks for no option. Weights that
    all have the sign % are read as shares of 1.
    """
    if not any(map(row.value, _weight_columns(cue_table))):
        return None
    columns = _weight_columns(cue_table)
    if not cue_table.has_probabilities and all(row.text(column).endswith("%") for column in columns):
        percents = [row.parse_number(column, row.text(column)[:-1].strip() or "%") for column in columns]
        return tuple(round((percent or 0.0) / 100, 12) for percent in percents)
    stated = {key: row.read_number(f"weight_{key}", required=True) or 0.0 for key in cue_table.weighted_keys}
    return tuple(stated.get(key, 0.0) for key in cue_table.keys)


def _read_costs(row: TableRow, cue_table: CueTable) -> tuple[float, ...] | None:
    """Return each cue's cost on this trial, or None if all are empty. An empty one is the usual cost."""
    costs = [row.read_number(f"cost_{key}", at_least=0) for key in cue_table.keys]
    if all(cost is None for cost in costs):
        return None
    return tuple(
        stated.cue.cost if cost is None else cost
        for stated, cost in zip(cue_table.stated, costs, strict=True)
    )


def checked_side(row: TableRow, column: str, side: Side | None, option_count: int) -> Side | None:
    """Return the `side` that was read from a cell. If the row has no such option, add a problem instead."""
    if side is None or side in OPTIONS[:option_count]:
        return side
    row.add_problem(
        column, f"there is no option {side}: this row has values for A to {OPTIONS[option_count - 1]}"
    )
    return None


def require_same_option_count(
    rows: Sequence[TableRow], items: Sequence[Item], cue_table: CueTable, advice: str = ""
) -> None:
    """Add a problem, with any `advice` at its end, unless a session's items all have as many options."""
    if not items:
        return
    option_counts = [len(item.options) for item in items]
    most_options = max(option_counts)
    fullest_row = rows[option_counts.index(most_options)]
    short_rows = [
        (row, count) for row, count in zip(rows, option_counts, strict=True) if count < most_options
    ]
    if short_rows:
        (row, count), *others = short_rows
        in_all = f" ({len(short_rows)} rows have fewer)" if others else ""
        rule = "The number of options can differ between people, but not within a session"
        row.add_problem(
            f"{LETTERS[count]}_{cue_table.weighted_keys[0]}",
            f"this cell has no value, and {fullest_row.location_relative_to(row)} has {most_options} "
            f"options{in_all}. {rule}. {advice}".removesuffix(". "),
        )


def require_all_or_no_weights(rows: Sequence[TableRow], items: Sequence[Item], cue_table: CueTable) -> None:
    """Add a problem for each of a session's items that has no weights, if any other has them."""
    has_weights = any(item.weights for item in items)
    first_cue = cue_table.weighted_keys[0]
    for row, item in zip(rows, items, strict=True):
        if has_weights and item.weights is None:
            row.add_problem(f"weight_{first_cue}", "this cell has no value, and other trials have weights")
