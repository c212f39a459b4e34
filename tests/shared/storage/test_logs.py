"""Reading logs and messages that are damaged, foreign, or from the future."""

import json
from contextlib import suppress

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cuesearch
from cuesearch_modeling.service.request_handler import RequestHandler
from cuesearch_modeling.service.store import SessionStore
from cuesearch_shared import limits
from cuesearch_shared.errors import CuesearchError, InputError
from cuesearch_shared.session import events
from cuesearch_shared.storage.annotations import AddNote, new_annotation
from cuesearch_shared.storage.log import find_logs, read_log
from cuesearch_shared.wire import messages
from support.logs import rewritten, simulated_lines, write_log
from support.paths import FORMATS
from support.processes import cuesearch as command

SESSION, LINES = simulated_lines(trials=3)
FORMAT_1 = read_log(FORMATS / "format_1_unfinished.jsonl").lines
ODD_VALUES = st.sampled_from(
    [
        None,
        True,
        -1,
        0,
        1,
        2,
        99,
        10**30,
        0.5,
        1e-320,
        1e15,
        1e308,
        "",
        "A",
        "x",
        "\ud7ff",
        [],
        [0],
        {},
        [[[[]]]],
    ]
)


def test_a_damaged_log_among_many_is_named_with_its_line_and_the_others_load(tmp_path):
    for name in ("p1", "p3"):
        write_log(tmp_path, simulated_lines(participant=name)[1])
    lines = simulated_lines(participant="p2")[1]
    damaged = write_log(tmp_path, [*lines[:6], b"\0\0\0\n", *lines[7:]])
    (tmp_path / "._p1.jsonl").write_bytes(b"\0\5\26\7")
    done = command("classify", tmp_path, "--format", "csv")
    assert [line[:2] for line in done.stdout.splitlines()[1:]] == ["p1", "p3"]
    assert f": {damaged.name}, line 7" in done.stderr
    assert "._p1" not in done.stderr


def test_a_newer_format_is_refused_clearly(tmp_path):
    path = tmp_path / "future.jsonl"
    path.write_text('{"format": 4, "shape": "unheard of"}\n')
    assert "line 1: this is log format 4" in command("replay", path, succeeds=False).stderr


@pytest.mark.parametrize("change", [lambda lines: lines[:5] + lines[6:], lambda lines: lines[:6] + lines[5:]])
def test_a_missing_or_doubled_line_is_damage(tmp_path, change):
    with pytest.raises(InputError, match=r"line [67]: found event"):
        read_log(write_log(tmp_path, change(LINES)))


def test_both_copies_of_a_session_count_once_and_must_agree(tmp_path):
    write_log(tmp_path / "booth", LINES)
    write_log(tmp_path / "service", LINES[:8])
    assert [len(person.trials) for person in cuesearch.load(tmp_path).participants] == [3]
    edited = rewritten(LINES[7], b'"seconds":', b'"seconds":1')
    write_log(tmp_path / "service", [*LINES[:7], edited, *LINES[8:]])
    with pytest.raises(CuesearchError, match="are versions of one session"):
        cuesearch.load(tmp_path)


def test_two_sessions_with_one_id_are_both_kept_and_told_apart(tmp_path):
    for seed in (1, 2):
        write_log(tmp_path, simulated_lines(seed=seed)[1])
    study = cuesearch.load(tmp_path)
    assert len({person.id for person in study.participants}) == 2
    assert any("2 sessions claim the ID 'p1'" in note for note in study.notes)


def test_a_session_without_a_finished_trial_breaks_no_analysis(tmp_path):
    write_log(tmp_path, LINES[:3])
    assert cuesearch.classify(tmp_path)[["trials", "strategy"]].to_numpy().tolist() == [[0, "no trials"]]
    with pytest.raises(CuesearchError, match="Nobody has finished a trial"):
        cuesearch.fit(tmp_path, ["search-and-stop"])
    for analysis in (cuesearch.replay, cuesearch.trial_classes, cuesearch.correspondence):
        assert analysis(tmp_path).empty


@pytest.mark.parametrize(
    ("size", "message"), [(limits.MAX_EVENT_BYTES, "longer"), (limits.MAX_LOG_BYTES, "larger")]
)
def test_a_log_past_the_limits_is_refused(tmp_path, size, message):
    path = write_log(tmp_path, LINES[:1])
    with path.open("r+b") as file:
        file.truncate(len(LINES[0]) + size + 1)
    with pytest.raises(InputError, match=f"{message} than the limit"):
        read_log(path)


def sealed(entry):
    """With the checksum that it needs to get as far as the other checks."""
    rest = {key: value for key, value in entry.items() if key != "checksum"}
    if "checksum" not in entry:
        return json.dumps(rest).encode() + b"\n"
    return rewritten(json.dumps(rest).encode()[:-1] + b',"checksum"', b"", b"")


def mutated(data, value):
    """`value` with one part of it, at any depth, replaced or removed."""
    if not isinstance(value, dict | list) or not value or data.draw(st.integers(0, 9)) == 9:
        return data.draw(ODD_VALUES)
    place = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    value[place] = mutated(data, value[place])
    if data.draw(st.integers(0, 9)) == 9:
        del value[place]
    return value


@settings(max_examples=300)
@given(st.data())
def test_any_change_to_a_log_gives_a_result_or_a_clear_error(tmp_path, data):
    lines = list(data.draw(st.sampled_from([LINES, FORMAT_1])))
    number = data.draw(st.just(0) | st.integers(0, len(lines) - 1))
    if data.draw(st.integers(0, 4)):
        entry = json.loads(lines[number])
        parts = [entry, entry["event"]]
        if number == 0:
            parts += [entry["event"]["protocol"], *entry["event"]["protocol"]["cues"][:3]]
        mutated(data, data.draw(st.sampled_from(parts)))
        lines[number] = sealed(entry)
    else:
        cut = data.draw(st.integers(0, len(lines[number])))
        lines[number] = lines[number][:cut] + data.draw(st.binary(max_size=4)) + lines[number][cut + 1 :]
    (tmp_path / "log.jsonl").write_bytes(b"".join(lines))
    try:
        result = cuesearch.classify(tmp_path / "log.jsonl")
    except CuesearchError as error:
        assert str(error)  # noqa: PT017  (either outcome is allowed)
    else:
        assert 0 < result.loc[0, "probability"] <= 1


MOVE = events.encode(
    events.Entry(number=9, seconds=0, event=events.SessionMoved(booth="b", moved_utc="", token=""))
)
NOTE = new_annotation(events.decode(LINES[0]).event, [], AddNote("x"), by="b", blind=False)


@settings(max_examples=300)
@given(st.data())
def test_any_frame_gets_an_answer_or_a_clear_error_and_loses_no_event(tmp_path_factory, data):
    handler = RequestHandler(SessionStore(tmp_path_factory.mktemp("store")))
    held = data.draw(st.sampled_from([[], LINES[:9], LINES[:12], [*LINES[:9], MOVE]]))
    handler.handle([messages.Deliver(session=SESSION, first=0, lines=held, classified=0)], 0)
    requests = [
        messages.Deliver(session=SESSION, first=0, lines=LINES[:3], classified=0),
        messages.Deliver(session=SESSION, first=8, lines=LINES[8:12], classified=0, moves=(11,)),
        messages.Deliver(session=SESSION, first=8, lines=[LINES[8], MOVE], classified=0, moves=(9,)),
        messages.Enrol(
            session="a" * 32,
            participant="p",
            booth="b",
            folder="f",
            protocol="p",
            kind="real",
            cells=(messages.DesignCell("a"),),
        ),
        messages.AskRoster(session=SESSION, participant="p1"),
        messages.Fetch(session=SESSION, first=0),
        messages.TakeOver(session=SESSION, line=MOVE),
        messages.ShareAnnotations(session=SESSION, records=(NOTE,)),
    ]
    request = msgspec.msgpack.decode(messages.pack(data.draw(st.sampled_from(requests))))
    frame = data.draw(st.binary(max_size=40))
    with suppress(OverflowError):
        frame = msgspec.msgpack.encode(mutated(data, request)) if data.draw(st.integers(0, 4)) else frame
    try:
        request = messages.unpack_request(frame)
    except messages.WireError as error:
        assert "cuesearch" in str(error)  # noqa: PT017
    else:
        (reply,) = handler.handle([request], 60)
        assert messages.unpack_reply(messages.pack(reply)).session == request.session
    kept = [read_log(path).lines[: len(held)] for path in find_logs(handler.store.folder)]
    assert held in kept or not held
