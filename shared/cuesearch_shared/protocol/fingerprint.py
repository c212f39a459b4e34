"""A study's version: a fingerprint of what its author set, which no upgrade of cuesearch changes."""

import hashlib
from collections.abc import Sequence

import msgspec
from msgspec.structs import FieldInfo, fields, replace

from cuesearch_shared.protocol.design import Design
from cuesearch_shared.protocol.schema import Item, Protocol
from cuesearch_shared.protocol.texts import Texts


def fingerprint(conditions: Sequence[Protocol]) -> str:
    own = [_own(_what_counts(protocol)) for protocol in conditions]
    return hashlib.sha256(msgspec.json.encode(own, order="sorted")).hexdigest()[:8]


def _what_counts(protocol: Protocol) -> Protocol:
    """Without what follows from the rest, and what cannot have swayed a participant.

    Pay is shown only after the last answer. What the instructions promise of it is part of their text.
    """
    design = Design(factors=protocol.design.factors, ordering=protocol.design.ordering)
    text = replace(protocol.text, pay=Texts().pay, drawn=Texts().drawn)
    return replace(protocol, note="", version="", pictures=(), order="", design=design, pay=None, text=text)


def _own(value: object) -> object:
    """`value` without the fields that have their defaults, so that a new field changes nothing."""
    if isinstance(value, tuple):
        return [_own(each) for each in value]
    if isinstance(value, Item):
        return _as_typed(value)
    if isinstance(value, msgspec.Struct):
        held = [(field, getattr(value, field.name)) for field in fields(value)]
        tag = value.__struct_config__.tag
        own = {field.name: _own(inner) for field, inner in held if inner != _default(field)}
        return own | {"type": tag} if tag else own
    return value


def _as_typed(item: Item) -> dict[str, object]:
    """By the columns of its table."""
    columns: dict[str, object] = {
        "correct": item.correct,
        "pictures": item.pictures,
        "weights": item.weights,
        "costs": item.costs,
    }
    for place, side in enumerate(item.sides):
        columns[side.lower()] = item.options[place]
        columns[f"name_{side.lower()}"] = item.option_name(place)
    return {"name": item.name} | {column: value for column, value in columns.items() if value}


def _default(field: FieldInfo) -> object:
    return field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()
