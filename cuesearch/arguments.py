"""From what a Python user passes, such as a path or a word, to what the models take."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path

from cuesearch_modeling.data.study import Study, load_study
from cuesearch_shared.errors import CuesearchError, did_you_mean, quoted

type Data = str | Path | Study
type Names = str | Sequence[str]


def as_study(data: Data, participants: str | Path | None = None, blocks_of: int | None = None) -> Study:
    if isinstance(data, Study):
        return (
            data if participants is None and blocks_of is None else data.with_columns(participants, blocks_of)
        )
    return load_study(data, participants=participants, blocks_of=blocks_of)


def as_names(names: Names) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def as_member[E: StrEnum](options: type[E], name: str) -> E:
    try:
        return options(name.lower())
    except ValueError:
        raise CuesearchError(f"{quoted(name)} is not understood. {did_you_mean(name, options)}") from None
