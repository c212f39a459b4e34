"""Gaze samples, fixations, units of time, and codes among times."""

import pytest

WITH_BOXES = "table raw.csv --boxes boxes.csv --items items.csv"
TIMED = f"{WITH_BOXES} --start at --duration lasted --unit ms"


def save_rows(importer, rows):
    lines = [f"p,1,flats,A,{box},{at},{lasted}\n" for box, at, lasted in rows]
    importer.save(raw="participant,trial,item,choice,box,at,lasted\n" + "".join(lines))


def samples(fixations, step=20, scale=1):
    """Each sample has the duration of its whole fixation, as in Tobii's export."""
    return [
        (box, round(start + number * step) * scale, lasted)
        for box, start, lasted in fixations
        for number in range(round(lasted / step))
    ]


def openings(trial):
    return list(
        zip(trial["searched"].split(";"), map(float, trial["searched_seconds"].split(";")), strict=True)
    )


@pytest.mark.parametrize("step", [20, 1000 / 60, 1000 / 300])
@pytest.mark.parametrize("pause", [0, 40, 700])
def test_a_fixations_duration_counts_once_however_many_samples_have_it(importer, step, pause):
    save_rows(importer, samples([("a0", 1000, 200), ("a1", 1240, 300), ("a1", 1540 + pause, 300)], step))
    assert openings(importer.imports(TIMED)[0]) == [("A:rent", 0.2), ("B:rent", 0.3), ("B:rent", 0.3)]
    assert openings(importer.imports_again(f"{TIMED} --merge")[0]) == [("A:rent", 0.2), ("B:rent", 0.6)]


def test_samples_with_their_own_rounded_duration_are_added_up(importer):
    save_rows(
        importer, [("a0" if number < 12 else "b1", round(number * 1000 / 60), 17) for number in range(30)]
    )
    assert "Add --merge" in importer.refuses(TIMED)
    assert openings(importer.imports(f"{TIMED} --merge")[0]) == [("A:rent", 0.204), ("B:size", 0.306)]


def test_two_fixations_that_happen_to_last_as_long_both_count(importer):
    save_rows(importer, [("a0", 0, 200), ("a0", 230, 200), ("a1", 460, 250)])
    assert openings(importer.imports(f"{TIMED} --merge")[0]) == [("A:rent", 0.4), ("B:rent", 0.25)]


@pytest.mark.parametrize(
    ("rows", "command", "message"),
    [
        (samples([("a0", 0, 200)]), f"{WITH_BOXES} --duration lasted --unit ms", "times with --start"),
        (samples([("a0", 0, 200)], scale=1000), TIMED, "times and durations in one unit"),
        (
            [("a0", 0, 200), ("a0", 4, 210)],
            TIMED,
            "row 3, column box: this row begins before row 2 has ended",
        ),
        ([("a0", 0, 0.2), ("a1", 1, 0.3)], TIMED, "column lasted: a typical opening would take 0.00025"),
        ([("a0", 0, 200), ("a1", 900, 300)], f"{WITH_BOXES} --duration lasted --unit s", "--unit ms"),
        ([("a0", 0, -1)], TIMED, "--missing lasted=-1"),
    ],
)
def test_times_that_would_give_wrong_durations_are_refused(importer, rows, command, message):
    save_rows(importer, rows)
    assert message in importer.refuses(f"{command} --merge")


def save_response_times(importer, times, column="rt"):
    lines = [f"p,{number},flats,A,a0,400,{time}\n" for number, time in enumerate(times, start=1)]
    importer.save(raw=f"participant,trial,item,choice,box,lasted,{column}\n" + "".join(lines))


def response_seconds(trials):
    return [float(trial["response_seconds"]) if trial["response_seconds"] else None for trial in trials]


def test_the_time_to_the_choice_may_have_another_unit(importer):
    save_response_times(importer, [1.5, 2.25])
    command = f"{WITH_BOXES} --duration lasted --response-time rt --unit ms"
    assert "give --response-unit s" in importer.refuses(command)
    trials = importer.imports(f"{command} --response-unit s")
    assert (response_seconds(trials), trials[0]["searched_seconds"]) == ([1.5, 2.25], "0.4")


def test_a_column_response_seconds_comes_along_unless_it_has_milliseconds(importer):
    save_response_times(importer, [1500, 2250], "response_seconds")
    assert "column response_seconds: a typical choice would take 1875 seconds" in importer.refuses(WITH_BOXES)
    assert response_seconds(importer.imports(f"{WITH_BOXES} --response-unit ms")) == [1.5, 2.25]
    save_response_times(importer, [1.5, 2.25], "response_seconds")
    assert response_seconds(importer.imports_again(WITH_BOXES)) == [1.5, 2.25]


def test_a_likely_code_among_times_is_refused_until_it_is_declared(importer):
    save_response_times(importer, [1500, 9999, 2250])
    command = f"{WITH_BOXES} --response-time rt --unit ms"
    assert "row 3, column rt: '9999' may be a code" in importer.refuses(command)
    assert response_seconds(importer.imports(f"{command} --missing 9999")) == [1.5, None, 2.25]
    assert response_seconds(importer.imports_again(f"{command} --missing rt=")) == [1.5, 9.999, 2.25]
