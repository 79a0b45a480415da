"""`make bench`: every command and public function against its baseline, as Markdown.

Usage: run.py [SECTION]...   With none named, all run but `huge`, which takes 100 million rows.
"""

import json
import math
import os
import shlex
import shutil
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import functions
import intervals as interval_benchmark
import workloads
from harness import LAUNCHER, Cost, faster, process, python, row, table, tacstats, within

# The original's bare physics on one Zen 5 core. It is a stated figure, not measured in this run.
ORIGINAL_STEPS_A_SECOND = 115_000
ROWS_A_COPY = 62_976
LIBRARIES = (
    "numpy, pandas, pyarrow.parquet, pyarrow.compute, scipy.fft, scipy.special, pydantic, typer, "
    "statsmodels.stats.multitest, arviz_stats.base"
)
BASELINE = [sys.executable, Path(__file__).with_name("pandas_baseline.py")]


def simulated(protocol, out, *options, repeats=1):
    def clear():
        shutil.rmtree(out, ignore_errors=True)

    cost = tacstats("simulate", protocol, "--out", out, *options, repeats=repeats, before=clear)
    return cost, json.loads(Path(out, "manifest.json").read_text())["counts"]


@cache
def repeated(copies):
    """`forgetting` so many times over from cached tables: its folder, and what that cost."""
    tables = workloads.repeated_tables(Path(f"tables-{copies}.parquet"), copies)
    folder = Path(f"forgetting-{copies}")
    return folder, simulated("forgetting", folder, "--tables", tables, "--jobs", 1)[0]


@cache
def shipped():
    for name in ("opportunity", "forgetting"):
        source = workloads.ROOT / "data" / name
        shutil.copytree(source, Path("two", name), ignore=shutil.ignore_patterns("results"))
    return Path("two")


def startup():
    table("Start-up")
    floor = python("import numpy, typer", repeats=9)
    within("`import tacstats`", python("import tacstats", repeats=9), "NumPy and Typer", floor, 2)
    within("`--help`", tacstats("--help", repeats=9), "the same", floor, 2)


def river_fights_a_second():
    from river import bandit

    policy, rewards, start = (
        bandit.EpsilonGreedy(epsilon=0.16, seed=0),
        [0.2, 0.6],
        time.perf_counter(),
    )
    for _ in range(100_000):
        arm = policy.pull([0, 1])
        policy.update(arm, rewards[arm])
    return 100_000 / (time.perf_counter() - start)


def mabwiser_fights_a_second():
    from mabwiser.mab import MAB, LearningPolicy

    policy, rewards = MAB([0, 1], LearningPolicy.Softmax(tau=0.3)), [0.2, 0.6]
    policy.fit([0, 1], rewards)
    start = time.perf_counter()
    for _ in range(10_000):
        arm = policy.predict()
        policy.partial_fit([arm], [rewards[arm]])
    return 10_000 / (time.perf_counter() - start)


def simulation():
    table("Simulation and verification")
    for name, seeds in [("opportunity", 16), ("forgetting", 16), ("opportunity", 128)]:
        protocol = workloads.reserving_other_seeds(name, Path(f"{name}.toml"), seeds)
        repeats, what = (5 if seeds == 16 else 1), f"{name}, {seeds} seeds"
        one, counts = simulated(protocol, name, "--jobs", 1, repeats=repeats)
        two, _ = simulated(protocol, name, "--jobs", 2, repeats=repeats)
        speed = counts["steps"] / one.seconds
        ratio = f"{speed / ORIGINAL_STEPS_A_SECOND:.0f} times as fast"
        ours = f"{one}: {speed / 1e6:.1f}M steps/s"
        row(
            f"`simulate` {what}, one core",
            ours,
            "the original, as stated",
            ratio,
            "17M steps/s",
            speed >= 17e6,
        )
        faster("the same on two cores", two, "one", one, 1.7)
        within(
            "`verify` on two cores",
            tacstats("verify", name, "--jobs", 2, repeats=repeats),
            "`simulate`",
            two,
            2,
        )
    cost = repeated(160)[1]
    speed = 160 * ROWS_A_COPY / cost.seconds
    row(
        "`simulate --tables`, 10M fights, one core",
        f"{cost}: {speed / 1e6:.2f}M/s",
        "",
        "",
        "2M/s",
        speed >= 2e6,
    )
    for name, theirs in [
        ("MABWiser", mabwiser_fights_a_second()),
        ("River", river_fights_a_second()),
    ]:
        row(
            "the same",
            "",
            f"{name}'s loop: {theirs:,.0f}/s",
            f"{speed / theirs:.3g} times as fast",
            "at least 50",
            speed >= 50 * theirs,
        )


def intervals():
    table("`paired_interval`, with 24,000 resamples")
    records = interval_benchmark.measure()
    for record in records:
        ours = Cost(record["ours_seconds"], record["peak_mb"])
        baseline = Cost(record["baseline_seconds"])
        faster(record["name"], ours, "SciPy", baseline, record["target_ratio"])
    peak = max(record["peak_mb"] for record in records)
    row("the greatest peak", f"{peak:.0f} MB", "", "", "300 MB", peak < 300)


def quarto_share(study, to):
    """Time a report, and Quarto's part in it by a wrapper put first on the path."""
    wrapper, log = Path("timed/quarto").resolve(), Path("quarto-cost").resolve()
    wrapper.parent.mkdir(exist_ok=True)
    command = shlex.join(map(str, [sys.executable, "-S", LAUNCHER, log, shutil.which("quarto")]))
    wrapper.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    wrapper.chmod(0o755)
    path = f"PATH={wrapper.parent}{os.pathsep}{os.environ['PATH']}"
    whole = process(["env", path, *workloads.TACSTATS, "report", study, "--to", to])
    quarto = Cost(float(log.read_text().split()[0]))
    return Cost(whole.seconds - quarto.seconds, whole.megabytes), quarto


def commands():
    table("Commands on `opportunity` and `forgetting`")
    folder, imports = shipped(), python(f"import {LIBRARIES}", repeats=5)
    study = folder / "forgetting"
    within("`analyze`, both", tacstats("analyze", folder, repeats=5), "its imports", imports, 2)
    table_file = study / "fights.parquet"
    for what, arguments in {
        "`audit`, both": ["audit", folder],
        "`export`, both": ["export", folder, "--out", "exported"],
        "`compare`": ["compare", table_file, "--treatment", "online", "--control", "frozen"],
        "`init`": ["init", table_file, "--out", "drafted"],
        "`lock`": ["lock", "drafted"],
        "`plan`": ["plan", study],
        "`replay`": ["replay", study, "--out", "fieldbook.html"],
    }.items():
        within(what, tacstats(*arguments), "the same", imports)
    for name, to in [
        ("opportunity", "html"),
        ("forgetting", "html"),
        ("forgetting", "pdf"),
        ("forgetting", "docx"),
    ]:
        ours, quarto = quarto_share(folder / name, to)
        within(f"our share of `report`, {name}, {to}", ours, "Quarto's", quarto, 1)


def check_baseline(study):
    """The baseline is fair only if it computes the same things."""
    results = json.loads((study / "results/results.json").read_text())
    for decision in results["decisions"]:
        decision["passes"] = decision["verdict"] == "pass"
    for name, values in json.loads(Path("baseline.json").read_text()).items():
        kind, field = name.split(".")
        keys = (
            ["name", "group"]
            if kind in ("contrasts", "rates", "decisions")
            else ["group", "phase", "arm"]
        )
        ours = {
            tuple(record[key] for key in keys if key in record): record[field]
            for record in results[kind]
        }
        for place, value in values:
            own = ours[(place,) if isinstance(place, str) else tuple(place)]
            assert math.isclose(own, value, rel_tol=1e-9, abs_tol=1e-9), (name, place, own, value)


def scale():
    table("Ten million rows, against one million")
    (small, _), (large, _) = repeated(16), repeated(160)
    texts = [workloads.as_csv(study, study.with_suffix(".text")) for study in (small, large)]
    for form, (one, ten) in [("Parquet", (small, large)), ("CSV", texts)]:
        cost = tacstats("analyze", ten, repeats=3)
        within(f"`analyze`, {form}", cost, "1M", tacstats("analyze", one, repeats=3), 12)
        row("its memory", f"{cost.megabytes:,.0f} MB", "", "", "2,000 MB", cost.megabytes < 2000)
        faster("the same", cost, "pandas and SciPy", process([*BASELINE, ten, "baseline.json"]), 5)
        check_baseline(ten)
    for command in ("audit", "report", "verify", "plan"):
        within(f"`{command}`", tacstats(command, large), "1M", tacstats(command, small), 12)
    for command, *options in [
        ["compare", "--treatment", "online", "--control", "frozen"],
        ["init", "--out", "draft"],
    ]:
        costs = [
            tacstats(
                command,
                study / "fights.parquet",
                *options,
                before=lambda: shutil.rmtree("draft", ignore_errors=True),
            )
            for study in (large, small)
        ]
        within(f"`{command}`", costs[0], "1M", costs[1], 12)


def largest_shipped():
    table("`adaptation`, 1.2 million rows really played, against `forgetting`")
    study = shutil.copytree(workloads.ROOT / "data/adaptation", "adaptation")
    for command, *options in [["analyze"], ["verify"], ["replay", "--out", "page.html"]]:
        usual = tacstats(command, shipped() / "forgetting", *options)
        within(f"`{command}`", tacstats(command, study, *options), "`forgetting`", usual)


def shapes():
    table("Other shapes, against a million rows of `forgetting`")
    usual = {command: tacstats(command, repeated(16)[0]) for command in ("analyze", "report")}
    for at, (name, shape) in enumerate(workloads.SHAPES.items()):
        study, rows = workloads.shaped(Path(f"shape-{at}"), *shape), 2 * math.prod(shape[:3])
        for command, cost in usual.items():
            within(f"`{command}`, {name} ({rows:,} rows)", tacstats(command, study), "usual", cost)


def huge():
    table("A hundred million rows, against ten million")
    (small, small_cost), (large, large_cost) = repeated(160), repeated(1600)
    within("`simulate --tables`", large_cost, "10M", small_cost)
    texts = [workloads.as_csv(study, study.with_suffix(".long")) for study in (small, large)]
    runs = [(command, "", small, large) for command in ("analyze", "audit", "report", "verify")]
    for command, form, ten, hundred in [*runs, ("analyze", ", CSV", *texts)]:
        cost, tenth = tacstats(command, hundred), tacstats(command, ten)
        ratio = f"{cost.seconds / tenth.seconds:.3g} times as long"
        row(f"`{command}`{form}", cost, f"10M: {tenth}", ratio, "4,000 MB", cost.megabytes < 4000)


SECTIONS = {
    "startup": startup,
    "simulation": simulation,
    "intervals": intervals,
    "commands": commands,
    "scale": scale,
    "adaptation": largest_shipped,
    "shapes": shapes,
    "functions": functions.report,
    "huge": huge,
}

if __name__ == "__main__":
    chosen = sys.argv[1:] or [name for name in SECTIONS if name != "huge"]
    if unknown := set(chosen) - set(SECTIONS):
        raise SystemExit(
            f"There is no section {unknown.pop()!r}. Choose from {', '.join(SECTIONS)}."
        )
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name in chosen:
            SECTIONS[name]()
