"""The report and the replay of people who learned the validities."""

from cuesearch_modeling.data.study import load_study
from cuesearch_modeling.monitor.viewer import ReplayedSession
from support.references import independent_learners as sim
from support.reports import figures, left_out, report_of, save, table
from support.studies.learning_study import learning_protocol


def test_the_report_has_each_blocks_validities_and_no_model_that_ignores_the_change(tmp_path):
    protocol = learning_protocol(tmp_path)
    (logs := tmp_path / "logs").mkdir()
    for name in ("p1", "p2"):
        save(logs, protocol, name, "ttb", trials=None)
    report = report_of(logs, tmp_path)
    assert table(report, "The validities in the items")[0] == ["Volcanic soil", "0.90", "0.55"]
    assert any("experience" in name for name in figures(report))
    assert "for those whose validities changed" in left_out(report)
    assert "exemplar" not in report.text


def test_the_replay_has_the_validities_as_experienced_before_each_trial(tmp_path):
    (person,) = load_study(
        sim.write_learners(tmp_path, [sim.Learner(order=(0, 1, 2, 3), slip=0)])
    ).participants
    replay = ReplayedSession(person)
    number, first = next((n, one) for n, one in enumerate(person.trials, 1) if one.item.a[0] != one.item.b[0])
    step = next(index for index, step in enumerate(replay.steps) if step.trials_classified == number)
    boards = replay.board_at(step), replay.board_at(step + 1)
    assert boards[0].facts == ["Exper. validity", "Discr. rate"]
    of_first_cue = [board.rows[person.task.cues.by_validity.index(0)].facts[0] for board in boards]
    assert of_first_cue == ["0.50", "0.67" if first.right else "0.33"]
    assert "change" in replay.findings_after(120).figures["experience"]
