"""Pay, withdrawal, further columns, the export and the report of an online study."""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pandas as pd
import pytest
from msgspec import structs

from cuesearch_experiment.online.host import OnlineStudy
from cuesearch_modeling.classify.summary.quality import QualityMonitor
from cuesearch_modeling.data.columns import ColumnValue
from cuesearch_modeling.data.quality_checks import broken_exclusion_rules
from cuesearch_modeling.data.study import load_study
from cuesearch_modeling.report.prose.procedure_results import describe_results
from cuesearch_modeling.report.prose.sample import describe_participants
from cuesearch_modeling.report.sections.design import design_section
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.loading.protocol_folder import load_online, load_protocol
from cuesearch_shared.storage import log
from cuesearch_shared.storage.private_table import read_private_table
from support.commands import csv_of, invoke
from support.players.hosting import running_host
from support.players.socket_page import SocketPage
from support.processes import serving, wait_until
from support.reports import report_of, table
from support.studies.designs import question
from support.studies.online_study import CODES, link, panel_id, panel_study

# Everyone who finishes opens one row in each of two trials, for nothing, and so keeps 150 points.
PAY = '[pay]\ncurrency = "GBP"\nbase = 2\nper_point = 0.01\n'
SCREENING = question("hand", "single", "before", 'answers = ["left", "right"]\nscreen_out = "right"')
COMPLETE, DECLINED, SCREENED_OUT, UNFINISHED = (1, 2), 3, 4, 5


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    protocol = panel_study(folder, more=PAY + SCREENING)
    settings = protocol / "protocol.toml"
    settings.write_text(settings.read_text().replace("[task]", "[task]\nstarting_points = 150"))
    with running_host(protocol, folder / "data" / "online") as host, ThreadPoolExecutor(5) as pool:
        pages = [SocketPage(link(host, number)) for number in COMPLETE]
        pages += [SocketPage(link(host, DECLINED), button="decline"), SocketPage(host.pilot_link)]
        pages.append(SocketPage(link(host, SCREENED_OUT), answer=1))
        finishing = pool.map(lambda page: page.begin().play(), pages)
        SocketPage(link(host, UNFINISHED)).begin().play(choices=1)
        assert "3.50 GBP" in next(finishing).notice["text"]
        list(finishing)
    (folder / "data" / "service").mkdir()
    for path in log.find_logs(host.folder):
        shutil.copy(path, folder / "data" / "service" / path.with_suffix(log.SERVICE_SUFFIX).name)
    return folder / "data"


@pytest.fixture
def data(recorded, tmp_path):
    shutil.copytree(recorded.with_name("study"), tmp_path / "study")
    return shutil.copytree(recorded, tmp_path / "data")


def pseudonym(data, number):
    return next(
        row.pseudonym for row in read_private_table(data / "online") if row.panel_id == panel_id(number)
    )


def bonuses(data, base="--with-base"):
    return sorted(invoke("pay", data, "--format", "prolific", base).stdout.splitlines())


@pytest.mark.parametrize("part", ["", "online", "service"])
def test_the_bonus_list_has_the_real_people_who_finished(data, part):
    assert bonuses(data / part) == [f"{panel_id(number)},3.50" for number in COMPLETE]
    assert bonuses(data / part, "--without-base") == [f"{panel_id(number)},1.50" for number in COMPLETE]


def test_pay_names_the_panels_ids_and_says_who_is_left_out(data):
    ids = csv_of("pay", data).set_index("participant")["panel_id"]
    assert (ids[pseudonym(data, UNFINISHED)], ids.count(), len(ids)) == (panel_id(UNFINISHED), 5, 6)
    notes = invoke("pay", data, "--format", "prolific", "--with-base").stderr
    assert pseudonym(data, UNFINISHED) in notes
    assert f"they did not consent: '{pseudonym(data, DECLINED)}'." in notes
    assert f"screened out before the task: '{pseudonym(data, SCREENED_OUT)}'." in notes


def test_no_list_is_made_until_it_is_said_who_pays_the_base(data, tmp_path):
    with pytest.raises(CuesearchError, match=r"(?s)base of 2\.00 GBP.*--without-base.*--with-base"):
        invoke("pay", data, "--format", "prolific", "--save", tmp_path / "bonuses.csv")
    assert not (tmp_path / "bonuses.csv").exists()


def test_someone_who_is_screened_out_after_the_task_is_on_the_list_and_can_be_marked(tmp_path):
    check = SCREENING.replace("before", "after")
    protocol = panel_study(tmp_path, more='[pay]\ncurrency = "£"\nminimum = 1.5\n' + check)
    with running_host(protocol, tmp_path / "online") as host:
        SocketPage(link(host, 1), answer=1).begin().play()
    listed = invoke("pay", host.folder, "--format", "prolific")  # without a base, there is nothing to ask
    assert listed.stdout.split() == [f"{panel_id(1)},1.50"]
    notes = " ".join(listed.stderr.split())
    assert f"screened out after doing the task: {panel_id(1)}." in notes
    assert "The list pays £1.50" in notes
    (tmp_path / "paid.csv").write_text(listed.stdout)
    invoke("pay", host.folder, "--mark-paid", tmp_path / "paid.csv")
    assert csv_of("pay", host.folder).loc[0, ["paid_amount", "owed"]].tolist() == ["1.50 £", 0]


@pytest.mark.parametrize("base", ["--without-base", "--with-base"])
def test_someone_who_loses_points_is_told_and_paid_the_base_that_the_panel_pays(tmp_path, base):
    protocol = panel_study(tmp_path, more=PAY)
    settings = protocol / "protocol.toml"
    original = settings.read_text()
    for number, task, told in [(1, "starting_points = 155", "3.55 GBP"), (2, "cue_cost = 25", "2.00 GBP")]:
        settings.write_text(original.replace("[task]", f"[task]\n{task}"))
        with running_host(protocol, tmp_path / "online") as host:
            assert f"Your pay: {told}" in SocketPage(link(host, number)).begin().play().notice["text"]
    listed = invoke("pay", host.folder, "--format", "prolific", base)
    assert ("no more than the base" in " ".join(listed.stderr.split())) == (base == "--without-base")
    (tmp_path / "paid.csv").write_text(listed.stdout)
    assert "paid: 2." in invoke("pay", host.folder, "--mark-paid", tmp_path / "paid.csv").stderr
    assert "paid: 0." in invoke("pay", host.folder, "--mark-paid", tmp_path / "paid.csv").stderr
    account = csv_of("pay", host.folder).set_index("panel_id").loc[panel_id(2)]
    assert account[["points", "pay", "paid_total", "owed", "overpaid"]].tolist() == [-50, 2, 2, 0, 0]
    sessions = [log.read_log(path).session for path in log.find_logs(host.folder)]
    # The mean is 2.775, which as a binary fraction is a hair less.
    assert list(describe_results(sessions)) == [
        "Those analysed earned 2.78 GBP on average (from 2.00 GBP to 3.55 GBP)."
    ]


def test_someone_who_declines_online_is_owed_nothing(data):
    accounts = csv_of("pay", data).set_index("panel_id")
    assert accounts.loc[panel_id(DECLINED), ["points", "pay", "owed"]].tolist() == [0, 0, 0]


def test_pay_says_how_much_of_its_total_is_on_no_bonus_list(data):
    notes = " ".join(invoke("pay", data).stderr.split())
    assert "12.50 GBP is owed" in notes  # whoever was screened out gets no starting points
    assert "Of what is owed, 5.50 GBP is for online participants who were screened out" in notes
    assert "That includes their base pay." in notes
    assert "booth" not in notes


def test_the_methods_count_everyone_who_came_and_no_pilot_among_them(data):
    sentences = list(describe_participants(load_study(data)))
    assert sentences[0] == "We analysed the data of 2 participants, leaving out 1 excluded."
    assert sentences[-2:] == [
        "In addition, 1 person did not consent and 1 was screened out before the task by the question "
        "“hand”.",
        "These numbers do not include 1 pilot session.",
    ]


def test_check_shows_which_answers_screen_out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    age = question("age", "number", "before", "minimum = 1\nmaximum = 99\nscreen_out_below = 18")
    printed = " ".join(invoke("check", panel_study(tmp_path, more=SCREENING + age)).stdout.split())
    assert "hand 'right'" in printed
    assert "age below 18" in printed


@pytest.mark.parametrize("saved", ["{},3.50\n", "\ufeff{};3,5\r\n\r\n", '"{}",1.5'])
def test_whoever_is_marked_as_paid_is_on_no_later_list(data, tmp_path, saved):
    (paid := tmp_path / "paid.csv").write_bytes(saved.format(panel_id(1)).encode())
    assert "paid: 1." in invoke("pay", data / "online", "--mark-paid", paid).stderr
    assert "paid: 0." in invoke("pay", data, "--mark-paid", paid).stderr
    assert bonuses(data / "service") == bonuses(data / "online") == [f"{panel_id(2)},3.50"]
    account = csv_of("pay", data).set_index("panel_id").loc[panel_id(1)]
    assert (account["paid_total"], account["owed"]) == (3.5, 0)


def test_a_saved_list_is_marked_and_a_running_monitor_sees_it(data, tmp_path):
    invoke("pay", data, "--format", "prolific", "--with-base", "--save", tmp_path / "bonuses.csv")
    with serving(data / "service") as service:
        invoke("pay", data, "--mark-paid", tmp_path / "bonuses.csv")
        wait_until(
            lambda: sum(len(status.annotations.payments) for status in service.session_statuses()) == 2
        )
    assert bonuses(data) == []


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (f"{panel_id(2)},350", "row 2: .* is owed 3.50 GBP, and not 350"),
        (f"{panel_id(UNFINISHED)},3.50", "no complete session"),
        (f"{panel_id(1)},3.50", "twice"),
        ("participant_id,amount", "row 2: a bonus list has only lines such as"),
    ],
)
def test_a_list_that_does_not_fit_marks_nobody(data, tmp_path, line, words):
    (paid := tmp_path / "paid.csv").write_text(f"{panel_id(1)},3.50\n{line}\n")
    with pytest.raises(CuesearchError, match=words):
        invoke("pay", data, "--mark-paid", paid)
    assert len(bonuses(data)) == 2


def test_without_the_private_table_there_is_no_list(data):
    shutil.rmtree(data / "online" / "private")
    with pytest.raises(CuesearchError, match=r"panel-ids\.csv"):
        bonuses(data)


def test_a_panels_table_is_joined_and_no_export_or_report_has_an_id_or_a_code(data, tmp_path):
    rows = [f"sub{n}xyz,{panel_id(n)},CDONE7,{20 + n},https://x.example/?p={panel_id(n)}" for n in (1, 2, 77)]
    table = tmp_path / "prolific.csv"
    table.write_text("\n".join(["Submission id,Participant id,Completion code,Age,URL", *rows]))
    with pytest.raises(CuesearchError, match='--id-column "participant_id"'):
        invoke("export", data, "--out", tmp_path / "shared", "--participants", table)
    options = ("--participants", table, "--id-column", "Participant id")
    invoke("export", data, "--out", tmp_path / "shared", "--keep", "age", *options)
    people = pd.read_csv(tmp_path / "shared/data/description-participants_data.csv").set_index("participant")
    assert [people.loc[pseudonym(data, number), "age"] for number in COMPLETE] == [21, 22]
    assert pseudonym(data, SCREENED_OUT) not in people.index

    invoke("report", data, "--quick", "--out", tmp_path / "shared" / "report.html", *options)
    assert "took part online" in (tmp_path / "shared" / "report.html").read_text("utf-8")
    shared = "".join(path.read_text("utf-8") for path in (tmp_path / "shared").rglob("*.*"))
    secrets = (*CODES.values(), "panel.example", panel_id(0)[:-4], "sub1xyz", "psychopy")
    assert [secret for secret in secrets if secret in shared] == []


def test_withdrawing_by_the_panels_id_leaves_no_trace_and_names_the_list_that_has_it(data):
    gone = pseudonym(data, 1)
    invoke("pay", data, "--format", "prolific", "--with-base", "--save", data / "bonuses.csv")
    assert "bonuses.csv" in invoke("withdraw", data, "--participant", panel_id(1).upper(), "--yes").stderr
    contents = {path.name: path.read_bytes() for path in data.rglob("*") if path.is_file()}
    holders = [
        name for name, held in contents.items() if gone.encode() in held or panel_id(1).encode() in held
    ]
    assert (holders, bonuses(data)) == (["bonuses.csv"], [f"{panel_id(2)},3.50"])


@pytest.mark.parametrize("name", ["bonuses.csv", "bonuses.txt"])
def test_withdrawing_names_a_bonus_list_in_the_current_folder(data, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_text("\n".join(bonuses(data)))
    (tmp_path / "others.csv").write_text(f"{panel_id(2)},3.50")
    said = invoke("withdraw", "data", "--participant", pseudonym(data, 1), "--yes").stderr
    assert f"ID at the panel, as a list of bonuses does. Delete their lines:\n  {name}\n" in said
    assert "others.csv" not in said


def test_the_panels_id_still_finds_the_copy_that_a_withdrawal_from_the_host_has_left(data):
    gone = pseudonym(data, 1)
    assert gone in invoke("withdraw", data / "online", "--participant", panel_id(1), "--yes").stderr
    assert "Deleted 1 log." in invoke("withdraw", data, "--participant", panel_id(1), "--yes").stderr
    assert gone not in {log.read_owner(path).participant for path in log.find_logs(data)}


def test_a_list_is_marked_although_someone_on_it_has_withdrawn_since(data, tmp_path):
    invoke("pay", data, "--format", "prolific", "--with-base", "--save", tmp_path / "bonuses.csv")
    invoke("withdraw", data, "--participant", panel_id(1), "--yes")
    assert "paid: 1." in invoke("pay", data, "--mark-paid", tmp_path / "bonuses.csv").stderr
    assert bonuses(data) == []


def test_someone_who_took_part_in_two_folders_is_named_and_paid_once(data):
    with running_host(data.with_name("study"), data / "second") as host:
        SocketPage(link(host, 1)).begin().play()
    (note,) = [note for note in load_study(data).notes if "same ID at the panel" in note]
    assert pseudonym(data, 1) in note
    assert len(bonuses(data)) == 2


@pytest.fixture(scope="module")
def with_losses(tmp_path_factory):
    """Two finish in each condition. Three more come to "dear", and leave at different points."""
    folder = tmp_path_factory.mktemp("losses")
    check = SCREENING.replace("before", "after") + question(
        "mood", "single", "before", 'answers = ["a", "b"]'
    )
    conditions = '\n[[conditions]]\nname = "free"\n[[conditions]]\nname = "dear"\ncue_cost = 1\n'
    protocol = panel_study(folder, more=PAY + check + conditions)
    with running_host(protocol, folder / "data") as host, ThreadPoolExecutor(4) as pool:
        list(pool.map(SocketPage.play, [SocketPage(link(host, n), rows=1 + n % 2).begin() for n in range(4)]))
    only_dear = OnlineStudy(load_protocol(protocol)[1:], load_online(protocol))
    with running_host(only_dear, folder / "data") as host:
        SocketPage(link(host, 4), answer=1).begin().play()  # fails the check
        SocketPage(link(host, 5)).begin().step().close()  # consents, and leaves
        SocketPage(link(host, 6)).begin().close()  # leaves at the page of consent
    invoke("export", folder / "data", "--out", folder / "export")
    invoke("export", folder / "export", "--out", folder / "again")
    return folder


@pytest.mark.parametrize("source", ["data", "export", "again"])
def test_a_condition_loses_whoever_fails_a_late_check_or_leaves_after_consent(with_losses, source):
    printed = invoke("measures", with_losses / source, "--between", "condition", "--measure", "n_searched")
    assert "2 of 4 in 'dear', 0 of 2 in 'free'" in " ".join(printed.stderr.split())
    notes = " ".join(printed.stderr.split())
    assert "condition is compared with 'free'. To compare with another, write --between condition=" in notes
    methods = " ".join(describe_participants(load_study(with_losses / source)))
    assert "0 of 2 in condition “free”" in methods
    assert "2 of 4 in condition “dear”" in methods


@pytest.mark.parametrize("source", ["export", "again"])
def test_an_export_has_only_the_condition_of_someone_who_failed_a_late_check(with_losses, source):
    people = pd.read_csv(with_losses / source / "data/description-participants_data.csv")
    [row] = [row.dropna() for _, row in people.iterrows() if row["ending"] == "screened_out"]
    assert set(row.index) == {"participant", "condition", "trials", "ending", "kind", "excluded", "protocol"}
    assert (row["participant"], row["condition"]) == ("screened-out-1", "dear")


@pytest.mark.parametrize("source", ["data", "export"])
def test_the_table_of_design_cells_has_everybody_who_began(with_losses, source):
    *_, cells = design_section(load_study(with_losses / source), [])
    assert cells.headings[1:] == ["Analysed", "Excluded", "Without a trial", "Screened out after trials"]
    assert cells.rows == [["dear", "2", "0", "1", "1"], ["free", "2", "0", "0", "0"]]


def test_the_report_of_a_study_with_losses_counts_them_and_keeps_within_100_points(with_losses, tmp_path):
    report = report_of(with_losses / "data", tmp_path)
    assert "5 participants, 1 of them without a trial." in report.text
    widened = [row[-2] for row in table(report, "Effects on the strategies' shares")]
    assert max(int(end) for interval in widened for end in re.findall(r"\d+", interval)) == 100


def test_an_export_of_an_export_with_losses_has_the_same_participants(with_losses):
    name = "data/description-participants_data.csv"
    assert (with_losses / "again" / name).read_text("utf-8") == (with_losses / "export" / name).read_text(
        "utf-8"
    )


def test_someone_who_leaves_at_the_page_of_consent_is_not_exported_counted_or_owed(with_losses):
    account = csv_of("pay", with_losses / "data").set_index("panel_id").loc[panel_id(6)]
    assert account["owed"] == 0
    exported = "".join(path.read_text("utf-8") for path in (with_losses / "export").rglob("*.*"))
    assert account["participant"] not in exported
    assert "1 person did not consent" in " ".join(describe_participants(load_study(with_losses / "data")))


def test_waits_for_the_host_hide_no_haste(with_losses):
    person = load_study(with_losses / "data").included[0]
    waited = {"waited_seconds": ColumnValue.from_plain(1.9)}
    trials = (replace(person.trials[0], response_seconds=2.0, columns=waited),) * 10
    monitor = QualityMonitor(person.task)
    monitor.observe(*trials)
    assert "fast" in monitor.flags()
    protocol = person.session.protocol
    person.session.protocol = structs.replace(
        protocol, exclude=structs.replace(protocol.exclude, min_median_seconds=1)
    )
    assert broken_exclusion_rules(replace(person, history=trials)) == ("median seconds 0.1 below 1",)
