"""E-Prime's own text logs, made up here in their layout."""

import pytest

import cuesearch

COMMAND = (
    "table logs --items items.csv --no-clicks --participant Subject --trial Block --trial Trial "
    "--choice Stim.RESP --options f,j --response-time Stim.RT --unit ms"
)


def frame(level, **values):
    body = [f"{name.replace('_', '.')}: {value}" for name, value in values.items()]
    lines = [f"Level: {level}", "*** LogFrame Start ***", *body, "*** LogFrame End ***"]
    return "".join("\t" * (level - 1) + line + "\n" for line in lines)


def trial(item, key):
    return frame(3, Procedure="TrialProc", Level=2, Item=item, Stim_RESP=key, Stim_RT=1500)


def log(subject, last_key="j", *, crashed=False):
    levels = "".join(f"LevelName: {name}\n" for name in ("Session", "Block", "Trial", "SubTrial"))
    return (
        f"*** Header Start ***\nVersionPersist: 1\n{levels}Subject: {subject}\nSession: 1\n"
        'Clock.Information: <?xml version="1.0"?>\\n<Clock a="1,2"/>\n*** Header End ***\n'
        + trial("flats", "f")
        + frame(2, Procedure="PracProc", Pace="none")
        + frame(2, Procedure="Rest")
        + trial("lofts", "j")
        + trial("flats", "f")
        + frame(2, Procedure="BlockProc", Pace="slow")
        + trial("lofts", last_key)
        + ("" if crashed else frame(2, Procedure="BlockProc", Pace="fast") + frame(1, Subject=subject))
    )


def save(importer, *logs):
    (importer.folder / "logs").mkdir()
    for number, text in enumerate(logs, start=1):
        (importer.folder / "logs" / f"Flats-{number}-1.txt").write_text(text, "utf-16", newline="\r\n")


@pytest.mark.parametrize("are_joined", [False, True])
def test_trials_get_the_values_of_their_block_and_survive_a_crash(importer, are_joined):
    logs = [log(1), log(2, crashed=True)]
    save(importer, *(["".join(logs)] if are_joined else logs))
    rows = importer.imports(f"{COMMAND} --keep Pace")
    assert [row["participant"] for row in rows] == list("11112222")
    assert [row["choice"] for row in rows] == list("ABABABAB")
    assert [row["pace"] for row in rows] == ["none", "slow", "slow", "fast", "none", "slow", "slow", ""]
    assert "'PracProc' in procedure[block] count as practice" in " ".join(importer.said.split())
    for person in cuesearch.load("out").participants:
        assert [one.number for one in person.trials] == [2, 3, 4]
        assert person.task.is_order_known


def test_a_refusal_names_the_line_at_which_the_trial_begins(importer):
    text = log(1, last_key="q")
    save(importer, text)
    line = text[: text.rindex("Level: 3")].count("\n") + 1
    assert f"Flats-1-1.txt, row {line}, column stim.resp" in importer.refuses(COMMAND)


def test_a_log_with_too_many_names_is_refused(importer):
    save(importer, log(1) + frame(2, **{f"x{number}": 1 for number in range(600)}))
    assert "more than the limit of 500 columns" in importer.refuses(COMMAND)
