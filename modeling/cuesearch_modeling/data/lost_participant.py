"""People whom a condition has lost, and of whom a study has no trials."""

from dataclasses import dataclass, replace

from cuesearch_modeling.data.columns import ColumnRole, ColumnValues
from cuesearch_modeling.data.participant import Participant
from cuesearch_shared.session.events import SessionKind


@dataclass(frozen=True)
class LostParticipant:
    """Someone who is not among a study's participants, although their condition may be why they are missing.

    They were screened out after doing trials, or they are in an export and have no trial. Effects between
    people count them among those who began.

    Attributes:
        protocol: the protocol's name and version.
        columns: what is known of them, such as their levels of the factors.
        is_screened_out: whether an answer ended their session.
    """

    protocol: str
    kind: SessionKind
    condition: str
    columns: ColumnValues
    is_screened_out: bool

    @classmethod
    def from_screened_out(cls, person: Participant) -> "LostParticipant":
        """Keep a person's design cell, and nothing that they did or answered."""
        assigned = {
            name: value
            for name, value in person.columns.items()
            if name in person.declared
            and person.declared[name].role in (ColumnRole.FACTOR, ColumnRole.DESIGN)
        }
        return cls(person.protocol, person.kind, person.condition, assigned, is_screened_out=True)

    def as_participant(self, peer: Participant) -> Participant:
        """Return them as a participant without trials, who has the task of `peer`."""
        return replace(
            peer,
            id="",
            trials=(),
            history=(),
            training=(),
            practice=(),
            session=None,
            protocol=self.protocol,
            kind=self.kind,
            condition=self.condition,
            columns=self.columns,
        )
