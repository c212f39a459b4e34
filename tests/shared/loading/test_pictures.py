"""Pictures that the booth would not show as a viewer does."""

import struct

import pytest
from PIL import Image

from cuesearch_experiment.display.render import pictures
from cuesearch_shared.loading.picture_files import PictureError, PictureFiles

RED, BLUE = (Image.new("RGB", (4, 2), colour) for colour in ("red", "blue"))
TURNED = (0x0112, 3, 1, 6)  # tag, type, count and value: as a phone saves a photo that was taken upright
OUT_OF_REACH = (0x010F, 2, 50, 9999)  # the camera's maker, at an offset beyond the data
TURN_OUT_OF_REACH = (0x0112, 3, 50, 9999)
TEXT_FOR_A_RATIO = (0x011A, 2, 2, ord("x"))


def exif(*tags, header=b"II*\0"):
    entries = b"".join(struct.pack("<HHII", *tag) for tag in tags)
    return b"Exif\0\0" + header + struct.pack("<IH", 8, len(tags)) + entries + bytes(4)


def shown_size(folder, name):
    files = PictureFiles(folder)
    digest = files.load(name)
    return pictures.fit_picture(files.pictures[digest], 100, 100).size


@pytest.mark.parametrize("name", ["photo.jpg", "photo.png", "photo.webp"])
@pytest.mark.parametrize(
    "damaged",
    [exif(TURNED, header=b"????"), exif(TURN_OUT_OF_REACH), exif(TURNED, TEXT_FOR_A_RATIO)],
    ids=["header", "orientation lost", "wrong type"],
)
def test_damaged_exif_is_refused_by_the_name_of_the_file(tmp_path, name, damaged):
    RED.save(tmp_path / name, exif=damaged)
    with pytest.raises(PictureError, match=f"'{name}' has damaged EXIF"):
        shown_size(tmp_path, name)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "usable", [exif(TURNED), exif(TURNED, OUT_OF_REACH)], ids=["whole", "harmless damage"]
)
def test_a_photo_whose_orientation_can_be_read_is_shown_upright(tmp_path, usable):
    RED.save(tmp_path / "photo.jpg", exif=usable)
    assert shown_size(tmp_path, "photo.jpg") == (50, 100)


@pytest.mark.parametrize("name", ["moving.gif", "moving.png", "moving.webp"])
def test_an_animation_is_refused(tmp_path, name):
    RED.save(tmp_path / name, save_all=True, append_images=[BLUE])
    with pytest.raises(PictureError, match=f"'{name}' is animated"):
        shown_size(tmp_path, name)


def test_a_photo_with_a_preview_behind_it_is_no_animation(tmp_path):
    RED.save(tmp_path / "photo.jpg", "MPO", save_all=True, append_images=[BLUE])
    assert shown_size(tmp_path, "photo.jpg") == (100, 50)
