import json
import shutil
import subprocess

import pandas as pd
import pytest

import tacstats


@pytest.fixture
def log(tmp_path):
    rows = [
        {
            "Run": run,
            "algo": algo,
            "env": env,
            "step": step,
            "loss": 5 + run * run / 99 * (algo == "baseline") + (algo == "baseline"),
        }
        for run in range(8)
        for algo in ("baseline", 'a "new" <one>')
        for env in ("x", "y")
        for step in range(3)
    ]
    pd.DataFrame(rows).to_csv(tmp_path / "log.txt", index=False)
    return tmp_path / "log.txt"


def test_a_draft_can_be_locked_and_analysed_as_it_stands(cli, log, tmp_path):
    study = tmp_path / "study"
    assert "8 independent seeds" in cli("init", log, "--out", study).out
    assert (study / "fights.csv").read_bytes() == log.read_bytes()
    assert cli("lock", study).status == 0
    results = tacstats.analyze(study)
    assert (results.about.labels, results.warnings) == ([], [])
    assert (results.protocol.data.goal, results.protocol.data.groups) == ("min", ["x", "y"])
    assert results.decisions["verdict"].tolist() == ["pass", "pass"]
    assert "already locked" in cli("lock", study).out
    assert cli("init", log, "--out", study).status == 2


@pytest.mark.skipif(not shutil.which("sha256sum"), reason="sha256sum is not installed")
def test_sha256sum_accepts_the_lock_of_several_logs(cli, tmp_path):
    for run in "12":
        (tmp_path / run).mkdir()
        (tmp_path / run / "Ann's log.csv").write_text(f"arm,score\na,{run}\nb,0\n")
    study = tmp_path / "study"
    assert cli("init", *tmp_path.glob("*/*.csv"), "--seed", "@file", "--out", study).status == 0
    assert cli("lock", study).status == 0
    assert (
        subprocess.run(["sha256sum", "-c", "SHA256SUMS"], cwd=study, capture_output=True).returncode
        == 0
    )
    assert tacstats.analyze(study).differences["difference"].tolist() == [-1, -2]
    (study / "fights" / "3.csv").write_text("arm,score\na,0\nb,9\n")
    assert "fights/3.csv is not in SHA256SUMS" in cli("analyze", study).err


def test_an_ambiguous_column_is_asked_for_and_nothing_is_left(cli, tmp_path):
    (tmp_path / "log.csv").write_text("seed,policy,arm,reward\n1,ucb,0,1\n1,greedy,1,0\n")
    run = cli("init", tmp_path / "log.csv", "--out", tmp_path / "study")
    assert (run.status, "--arm COLUMN" in run.err) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["log.csv"]


def test_lock_needs_groups_and_phases_written_out(cli, make_study):
    rows = [{"seed": 1, "arm": arm, "group": "g", "phase": "p", "damage": 1} for arm in "ab"]
    contrast, groups = '[contrasts.c]\ntreatment = "a"\ncontrol = "b"\n', '[data]\ngroups = ["g"]\n'
    assert "lacks `groups`" in cli("lock", make_study(contrast, rows)).err
    assert "lacks `phases`" in cli("lock", make_study(groups + contrast, rows)).err
    assert (
        "duplicates" in cli("lock", make_study(groups + contrast + 'phases = ["p"]', rows * 2)).err
    )
    assert cli("lock", make_study(groups + contrast + 'phases = ["p"]', rows)).status == 0


def test_a_changed_study_is_neither_analysed_nor_locked_again(cli, log, tmp_path):
    study = tmp_path / "study"
    cli("init", log, "--out", study)
    cli("lock", study)
    manifest = json.loads((study / "manifest.json").read_text())
    with (study / "protocol.toml").open("a") as file:
        file.write("# An afterthought.\n")
    for command in ("analyze", "lock"):
        run = cli(command, study)
        assert (run.status, "protocol.toml has changed" in run.err) == (2, True)
    assert json.loads((study / "manifest.json").read_text()) == manifest


def test_a_bandit_log_whose_arms_are_its_actions(cli, tmp_path):
    log, means, study = tmp_path / "log.csv", tmp_path / "means.csv", tmp_path / "study"
    log.write_text("seed,policy,arm,reward,p_0.0,p_0.5\n1,a,0.0,1,1,0\n1,b,0.5,0,0,1\n")
    means.write_text("seed,arm,reward\n1,0.0,0.75\n1,0.5,0.5\n")
    assert cli("init", log, "--out", study, "--arm", "policy", "--action-tables", means).status == 0
    assert tacstats.analyze(study).regret["expected"].tolist() == [0, 0.25]
    with (study / "protocol.toml").open("a") as file:
        file.write('[rates.r]\ncolumn = "alram"\narm = "a"\n')
    assert "'alram'" in cli("lock", study).err
