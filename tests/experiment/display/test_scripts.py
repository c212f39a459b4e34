"""Text in scripts that run from the right, join their letters, or have no spaces."""

import freetype
import pytest

from cuesearch_experiment.display.text.direction import display_order
from cuesearch_experiment.display.text.typeface import Typeface
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.protocol.schema import Cue
from cuesearch_shared.protocol.texts import Texts


def typeface_for(text, right_to_left=False):
    try:
        return Typeface(text + "()[]", right_to_left=right_to_left)
    except CuesearchError:
        pytest.skip(f"needs a font that has {text}")


def on_screen(typeface, line):
    """The glyphs from left to right, each as its character, or as "*" if it is a form that has none."""
    seen = ""
    for glyph in typeface.shaped_line(line, False).glyphs:
        face = freetype.Face(glyph.face.path, glyph.face.index)
        seen += next((c for c in line + " ()[]" if face.get_char_index(ord(c)) == glyph.number), "*")
    return seen.replace("\u200e", "").replace("\u200f", "")


@pytest.mark.parametrize(
    ("hebrew", "line", "seen"),
    [
        (True, "BMW אבג.", ".גבא BMW"),
        (False, "BMW אבג.", "BMW גבא."),
        (False, "אבג is big.", "גבא is big."),
        (True, "אב (גד) [ה]", "[ה] (דג) בא"),
        (True, "אב X (Y) גד", "דג X (Y) בא"),
        (True, "אב 12.5", "12.5 בא"),
        (True, "Wrong!", "Wrong!"),
        (True, "1 / 3", "1 / 3"),
    ],
)
def test_a_line_runs_the_way_of_the_protocols_language(hebrew, line, seen):
    assert on_screen(typeface_for(line, hebrew), line) == seen


def test_every_letter_has_its_position_and_direction_even_beside_tag_characters():
    typed_label = "ב\U000e005b\U000e0030\U000e005d"  # "[0]" in tag characters
    order = display_order([*"a" * 10, "א", typed_label], right_to_left=False)
    assert order == [*((index, False) for index in range(10)), (11, True), (10, True)]
    assert display_order(["א", "1", "2"], right_to_left=True) == [(1, False), (2, False), (0, True)]


def test_a_minus_sign_stays_to_the_left_of_its_number():
    assert on_screen(typeface_for("אב −5", True), "אב −5").replace(" ", "") == "−5בא"


def test_the_language_is_that_of_most_of_the_authors_own_words(study):
    typeface_for("אב")

    def right_to_left(label, question):
        cues = [Cue(name=name, label=label, validity=0.8, discrimination=0.5) for name in "xy"]
        return Typeface.for_protocol(study(cues=cues, text=Texts(question=question))).right_to_left

    assert right_to_left("GDP", "BMW או Audi: איזו מכונית יקרה יותר לדעתך?")
    assert not right_to_left("אב", "Which word is more common?")


def test_a_wrapped_line_of_foreign_words_keeps_its_paragraphs_direction():
    text = "אבגדהוזחטיכלמ Deutsche Bahn."
    typeface = typeface_for(text, True)
    _, last = typeface.wrap(text, 20, 170)
    assert on_screen(typeface, last).strip() == ".Deutsche Bahn"


def test_arabic_letters_join():
    typeface = typeface_for("ب", True)
    alone, *joined = (
        glyph.number for line in ("ب", "ببب") for glyph in typeface.shaped_line(line, False).glyphs
    )
    assert len({alone, *joined}) == 4


def test_devanagari_is_reordered_and_joined_even_after_a_latin_word():
    typeface = typeface_for("किक्ष")
    assert on_screen(typeface, "x कि") == "x *क"  # the vowel is typed after its consonant, and stands before
    assert on_screen(typeface, "क्ष") == "*"


def test_a_thai_tone_mark_makes_room_for_a_vowel_beneath_it():
    typeface = typeface_for("ที่")
    low, high = (typeface.shaped_line(text, False).glyphs[-1] for text in ("ท่", "ที่"))
    assert (low.number, low.y) != (high.number, high.y)


def test_thai_breaks_between_words_and_never_before_a_mark():
    words = ["เมือง", "ใด", "ใหญ่", "กว่า"]
    typeface = typeface_for("".join(words))
    assert typeface.wrap("".join(words), 20, typeface.width(words[0], 20, False) + 1) == words
    assert typeface.wrap("ใหญ่", 20, 1) == ["ใ", "ห", "ญ่"]
