"""The note on a file's code page lets its reader see a misreading."""

from cuesearch_shared.files.decoding import read_text
from cuesearch_shared.notes import NoteKind
from cuesearch_shared.warnings import collect_warnings


def test_note_shows_a_word_for_each_accented_letter(tmp_path):
    path = tmp_path / "participants.csv"
    path.write_bytes("participant\r\nZoé\r\nRené\r\nHélène\r\n".encode("cp1252"))
    with collect_warnings() as notes:
        last_as_read = read_text(path, 1000).split()[-1]
    [note] = notes
    assert note.kind is NoteKind.CAUTION
    assert "its encoding was guessed" in note
    assert f"gives 'Zoé' and '{last_as_read}'." in note
