"""Converts what a Python user passes, such as a path or a word, to what the models take."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TypedDict

from cuesearch_modeling.data.read_options import ReadOptions
from cuesearch_modeling.data.study import Study, load_study
from cuesearch_modeling.effects.question import EffectsQuestion
from cuesearch_shared.errors import CuesearchError, did_you_mean, quoted
from cuesearch_shared.protocol.schema import Stopping, Weights
from cuesearch_shared.tables.missing_codes import MissingCodes

type DataSource = str | Path | Study
type OneOrMoreNames = str | Sequence[str]


class ReadKeywords(TypedDict, total=False):
    """The keywords of every function that reads data. `cuesearch.load` describes them."""

    cues: str | Path | None
    stopping: str | None
    weights: str | None
    trials: str | None
    participants: str | Path | None
    id_column: str | None
    missing: str | float | Sequence[str | float] | None
    min_trials: int | None
    blocks_of: int | None
    with_training: bool
    ignore_gaps: bool


def as_study(data: DataSource, keywords: ReadKeywords) -> Study:
    """Return the study that `data` stands for, reading it if it is a path.

    To a study that has been read already, only a table of participants and blocks can be added.
    """
    options = _read_options(keywords)
    if not isinstance(data, Study):
        return load_study(data, options)
    given = [name for name, value in keywords.items() if value is not None]
    addable = ["blocks_of"]
    if options.participants:
        addable += ["participants", "id_column", "missing"]
    if too_late := [name for name in given if name not in addable]:
        raise CuesearchError(f"This study has been read already. Give {too_late[0]} to cuesearch.load.")
    return data.with_columns(options) if given else data


def _read_options(keywords: ReadKeywords) -> ReadOptions:
    """Return the keywords of `load` as one record. An unknown keyword is refused, as Python would."""
    for name in keywords:
        if name not in ReadKeywords.__annotations__:
            advice = did_you_mean(name, ReadKeywords.__annotations__)
            raise TypeError(f"Unexpected keyword argument {name!r}. {advice}")
    cues, participants = keywords.get("cues"), keywords.get("participants")
    stopping, weights, missing = keywords.get("stopping"), keywords.get("weights"), keywords.get("missing")
    codes = [missing] if isinstance(missing, str | float | int) else missing or ()
    return ReadOptions(
        cues=Path(cues) if cues else None,
        stopping=as_enum_member(Stopping, stopping) if stopping else None,
        weights=as_enum_member(Weights, weights) if weights else None,
        trials=keywords.get("trials"),
        participants=Path(participants) if participants else None,
        id_column=keywords.get("id_column"),
        missing=MissingCodes.parse(map(str, codes)),
        min_trials=keywords.get("min_trials"),
        blocks_of=keywords.get("blocks_of"),
        with_training=bool(keywords.get("with_training")),
        ignore_gaps=bool(keywords.get("ignore_gaps")),
    )


def as_names(names: OneOrMoreNames) -> Sequence[str]:
    """Return one name, or several, as a sequence."""
    return [names] if isinstance(names, str) else names


def as_question(
    within: OneOrMoreNames, between: OneOrMoreNames, covariates: OneOrMoreNames, formula: str
) -> EffectsQuestion:
    """Return the factors, covariates and formula that a user named, as one record."""
    return EffectsQuestion(
        tuple(as_names(within)), tuple(as_names(between)), tuple(as_names(covariates)), formula
    )


def as_enum_member[E: StrEnum](options: type[E], name: str) -> E:
    """Return the member that a word names, in any letter case."""
    try:
        return options(name.lower())
    except ValueError:
        raise CuesearchError(f"{quoted(name)} is not understood. {did_you_mean(name, options)}") from None
