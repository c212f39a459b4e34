"""The note on weights says what the analysis really weighs by."""

import pytest

import cuesearch
from cuesearch_modeling.results.frames import weights_note
from cuesearch_shared.loading.protocol_folder import load_protocol
from support.reports import save

BY_VALIDITY = "The weighted sum weighs the cues by their validities (--weights validity)."
BY_PROBABILITY = "Expected value weighs each outcome of a gamble by its probability."
BY_EXPERIENCE = "The weighted sum weighs the cues by the validities that each participant experienced."


@pytest.mark.parametrize(
    ("protocol", "of_classifier", "of_models"),
    [
        ("german-cities", BY_VALIDITY, BY_VALIDITY),
        ("gambles", BY_PROBABILITY, BY_PROBABILITY),
        ("learning", BY_EXPERIENCE, BY_VALIDITY),
    ],
)
def test_the_note_suits_the_task(tmp_path, protocol, of_classifier, of_models):
    save(tmp_path, load_protocol(protocol)[0], "p", "guess", trials=1)
    study = cuesearch.load(tmp_path)
    assert (weights_note(study, in_classifier=True), weights_note(study)) == (of_classifier, of_models)
