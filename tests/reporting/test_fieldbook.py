"""What `tacstats replay` puts in a page, and what it refuses."""

import base64
import json
import re
import shutil
import zlib

import pandas as pd
import pytest

from tacstats.evidence.manifest import read_manifest, seal
from tacstats.reporting.fieldbook import book, write_fieldbook
from tacstats.reporting.fieldbook.rounds import DETAILS, choose_rounds
from tacstats.simulation.study import simulate

PROTOCOL = """
[admission]
outcome_gap = 12
[detection]
arms = ["watchful"]
changes = { stable = [] }
[simulation]
seeds = [203, 204]
development_seeds = [202, 201]
preselected_seed = 204
unfiltered = ["tour"]
[simulation.groups.tour]
enemies = ["vanguard", "flanker"]
candidates = 32
generated_from = 0
situations.C = { player = "rush" }
situations.A = { player = "circle" }
situations.B = { player = "cover" }
[simulation.groups.twins]  # Its situations are the same, so no candidate qualifies.
enemies = ["ranger"]
candidates = 2
situations.A = { player = "rush" }
situations.B = { player = "rush" }
[simulation.policies]
detector = { kind = "detector", response = "full" }
chance = { kind = "uniform" }
[simulation.arms]
watchful = { policy = "detector" }
uniform = { policy = "chance" }
[simulation.phases.stable]
groups = ["tour"]
rounds = 96
candidates = [0, 31]
reward_noise = 0.5
mixture = { A = 0.5, B = 0.25, C = 0.25 }
arms = ["watchful", "uniform"]
[simulation.phases.idle]
groups = ["twins"]
rounds = 4
situations = "A"
arms = ["uniform"]
"""


def simulated(folder, protocol=PROTOCOL, **options):
    (folder / "plan.toml").write_text(protocol)
    simulate(folder / "plan.toml", folder / "made", jobs=1, **options)
    return folder / "made"


def content(page):
    packed = re.search(r'id="data">([^<]*)<', page.read_text())[1]
    return json.loads(zlib.decompress(base64.b64decode(packed)))


def reseal(folder, **changes):
    old = read_manifest(folder)
    seal(
        folder,
        development=True,
        simulator=old.simulator.model_copy(update=changes),
        counts=old.counts,
    )


def alter(path, column, where):
    rows = pd.read_parquet(path)
    rows.loc[rows.eval(where), column] += 1
    rows.to_parquet(path)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return simulated(tmp_path_factory.mktemp("fieldbook"), development=True)


@pytest.fixture
def copy(study, tmp_path):
    return shutil.copytree(study, tmp_path / "copy")


@pytest.fixture
def page(tmp_path):
    return tmp_path / "book.html"


@pytest.mark.parametrize("goal", ["max", "min"])
def test_the_page_holds_the_stored_rows(tmp_path, page, goal):
    study = simulated(tmp_path, f'[data]\ngoal = "{goal}"\n{PROTOCOL}', development=True)
    write_fieldbook(study, page)
    group = content(page)["groups"][0]
    (phase,) = group["phases"]
    fights = pd.read_parquet(study / "fights.parquet")
    tables = pd.read_parquet(study / "action_tables.parquet").query(
        "group == 'tour' and seed == 202"
    )
    best = tables.groupby(["candidate", "situation"]).damage.agg(goal).rename("best")
    for arm in phase["arms"]:
        everyone = fights[fights.arm == arm["name"]]
        rows = (
            everyone[everyone.seed == 202]
            .join(best, on=["candidate", "situation"])
            .set_index("round")
        )
        assert arm["lost"] == (rows.best - rows.damage).abs().cumsum().tolist()
        assert arm["alarms"] == rows.index[rows.alarm].tolist()
        assert arm["curves"]["outcome"][0] == everyone.groupby("round").damage.mean().tolist()
        assert [group["situations"][at] for at in phase["situations"]] == rows.situation.tolist()
        for shown, slot, chances in zip(
            phase["rounds"], arm["slots"], arm["probabilities"], strict=True
        ):
            row = rows.loc[shown["number"]]
            candidate, situation, action = (
                group["candidates"][str(slot // 12)],
                slot // 4 % 3,
                slot % 4,
            )
            assert (candidate["number"], group["actions"][action]) == (row.candidate, row.action)
            assert candidate["damage"][situation][action] == row.damage
            assert candidate["best"][situation] == [
                hp == row.best for hp in candidate["damage"][situation]
            ]
            assert group["fights"][str(slot)]["frames"] == row.steps + 1
            assert chances == pytest.approx(
                [row[f"p_{name}"] for name in group["actions"]], abs=1e-4
            )


def test_a_development_study_shows_its_first_seed_and_its_label(cli, study, page):
    run = cli("replay", study, "--out", page)
    assert run.status == 0
    assert "[development]" in run.out
    assert "No candidate of twins qualified" in run.out
    assert "Seed 202 (the first of this development study)" in page.read_text()
    assert "confirms nothing" in page.read_text()


def test_the_preselected_seed_is_the_default_and_another_is_diagnostic(tmp_path, page):
    study = simulated(tmp_path)
    assert write_fieldbook(study, page).labels == []
    assert "Seed 204 (preselected" in page.read_text()
    write_fieldbook(study, page, seed=203)
    assert "Seed 203 (diagnostic" in page.read_text()


def test_alarm_and_requested_rounds_are_diagnostic(cli, study, page):
    assert (
        cli("replay", study, "--out", page, "--round", 2, "--round", 12, "--group", "tour").status
        == 0
    )
    (group,) = content(page)["groups"]
    rounds = {shown["number"]: shown for shown in group["phases"][0]["rounds"]}
    alarm = pd.read_parquet(study / "fights.parquet").query("seed == 202 and alarm")["round"].min()
    fixed = [1, *range(12, 97, 12)]
    assert [number for number, shown in rounds.items() if shown["fixed"]] == fixed
    assert rounds.keys() == {*fixed, 2, alarm, alarm + 1}
    assert rounds[alarm]["reasons"] == ["first false alarm of watchful"]
    assert rounds[alarm + 1]["reasons"] == ["next decision of watchful"]


def test_an_alarm_in_the_last_round_has_no_next_decision():
    rounds = choose_rounds(2, DETAILS[0], first_alarms={"a": 2}, stable=False, requested=[3])
    assert [(r.number, r.fixed, r.reasons) for r in rounds] == [
        (1, True, []),
        (2, True, ["first alarm of a"]),
    ]


def test_a_study_in_which_nothing_qualified_still_has_a_page(tmp_path, page):
    protocol = PROTOCOL.replace('unfiltered = ["tour"]', "").replace("candidates = [0, 31]", "")
    study = simulated(tmp_path, protocol.replace("gap = 12", "gap = 500"), development=True)
    assert write_fieldbook(study, page).failed_groups == ["tour", "twins"]
    assert [len(group["fights"]) for group in content(page)["groups"]] == [12, 4]


def test_a_large_study_is_thinned_and_says_so(study, page, monkeypatch):
    full = write_fieldbook(study, page)
    assert full.thinning == []
    monkeypatch.setattr(book, "MOST_BYTES", full.size)
    assert write_fieldbook(study, page).fights < full.fights
    monkeypatch.setattr(book, "MOST_FIGHTS", 1)
    monkeypatch.setattr(book, "MOST_POINTS", 50)
    write_fieldbook(study, page, rounds=[7])
    phase = content(page)["groups"][0]["phases"][0]
    assert [shown["number"] for shown in phase["rounds"]] == [1, 7, 96]
    assert phase["charted"][:4] == [1, 6, 7, 11]
    assert "Fewer rounds than usual" in page.read_text()
    assert "one round in 5" in page.read_text()


def test_a_page_that_cannot_fit_is_refused(cli, study, page, monkeypatch):
    monkeypatch.setattr(book, "MOST_BYTES", 1000)
    run = cli("replay", study, "--out", page)
    assert (run.status, page.exists()) == (2, False)
    assert "--group" in run.err


@pytest.mark.parametrize("column", ["damage", "steps"])
@pytest.mark.parametrize(
    ("table", "where", "place"),
    [
        (
            "fights",
            "round == 7 and arm == 'uniform'",
            "seed 202, phase stable, arm uniform, round 7,",
        ),
        ("action_tables", "candidate == 3", "group tour, seed 202, candidate 3, situation A,"),
    ],
)
def test_a_mismatch_is_located_and_keeps_the_old_page(cli, copy, page, column, table, where, place):
    alter(copy / f"{table}.parquet", column, where)
    page.write_text("before")
    changed = cli("replay", copy, "--out", page)
    assert changed.status == 2
    assert f"{table}.parquet has changed" in changed.err
    reseal(copy)
    run = cli("replay", copy, "--out", page)
    assert (run.status, page.read_text()) == (1, "before")
    assert place in run.err
    assert f"{column} is stored as" in run.err


def test_cached_tables_replay_only_if_they_are_the_arenas(cli, copy, tmp_path, page):
    tables = copy / "action_tables.parquet"
    assert cli("replay", simulated(tmp_path, tables=tables), "--out", page).status == 0
    alter(tables, "damage", "candidate == 3")
    run = cli("replay", simulated(copy, tables=tables), "--out", page)
    assert run.status == 2
    assert "cached tables that are not this arena's" in run.err


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (seal, "not made by `tacstats simulate`"),
        (lambda folder: reseal(folder, version="0"), "simulator version 0"),
        (lambda folder: [(folder / "selection.parquet").unlink(), reseal(folder)], "is missing"),
    ],
)
def test_a_study_that_cannot_be_replayed_is_refused(cli, copy, page, spoil, cause):
    spoil(copy)
    run = cli("replay", copy, "--out", page)
    assert (run.status, page.exists()) == (2, False)
    assert cause in run.err


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("--seed", 204, "Its seeds are 201, 202"),
        ("--round", 0, "from 1 to 96"),
        ("--round", 97, "from 1 to 96"),
        ("--group", "tuor", "Did you mean 'tour'?"),
    ],
)
def test_a_choice_that_the_study_lacks_is_refused(cli, study, page, option, value, message):
    run = cli("replay", study, "--out", page, option, value)
    assert run.status == 2
    assert message in run.err


@pytest.mark.parametrize("name", ["fights.parquet", "manifest.json", "notes.html", "fights/a.html"])
def test_evidence_is_never_overwritten(cli, copy, name):
    (copy / "notes.html").write_text("locked with the study")
    reseal(copy)
    before = {path: path.read_bytes() for path in copy.iterdir()}
    assert cli("replay", copy, "--out", copy / name).status == 2
    assert {path: path.read_bytes() for path in copy.iterdir()} == before
