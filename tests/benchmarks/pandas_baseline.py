"""The script that a researcher would write for `forgetting`, in plain pandas and SciPy.

It is vectorised throughout, reads only the columns that it needs, and gives admission, regret,
recovery, detection, rates, learning curves, intervals and gates. It leaves out what tacstats adds:
most validation, fragility, Kaplan-Meier curves and the Bayesian contrasts.

Usage: pandas_baseline.py STUDY RESULTS.json
"""

import json
import operator
import sys
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

CASE = ["group", "seed", "candidate"]
CELL = ["group", "phase", "arm"]
RUN = [*CELL, "seed"]
OPERATORS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}


def read(study, table, unused):
    if (study / f"{table}.csv").exists():
        labels = dict.fromkeys(["group", "phase", "arm", "situation", "action"], "category")
        return pd.read_csv(study / f"{table}.csv", usecols=lambda c: c not in unused, dtype=labels)
    import pyarrow.parquet as pq

    path = study / f"{table}.parquet"
    return pd.read_parquet(path, columns=[c for c in pq.read_schema(path).names if c not in unused])


def admission(tables, rule):
    wide = tables.pivot(index=[*CASE, "action"], columns="situation", values=["damage", "reward"])
    best = wide["damage"] == wide["damage"].groupby(CASE).transform("max")
    holds = ~(best["A"] & best["B"]).groupby(CASE).any() & tables.groupby(CASE)["observed"].all()
    for column, gap in [("damage", rule["outcome_gap"]), ("reward", rule["reward_gap"])]:
        for here, other in ["AB", "BA"]:
            own, rival = (
                wide[column, here].where(best[s]).groupby(CASE).max() for s in (here, other)
            )
            holds &= own - rival >= gap - 1e-12
    return holds.groupby("group").sum()


def add_regret(fights, tables):
    wide = tables.pivot(index=CASE, columns=["situation", "action"], values="damage")
    actions = list(wide["A"].columns)
    rows = wide.index.get_indexer(pd.MultiIndex.from_frame(fights[CASE]))
    in_a, in_b = (wide[situation][actions].to_numpy()[rows] for situation in "AB")
    chances = fights[[f"p_{action}" for action in actions]].to_numpy()
    assert np.allclose(np.nansum(chances, axis=1), 1)
    table = np.where((fights["situation"] == "A").to_numpy()[:, None], in_a, in_b)
    values = fights[["w_A"]].to_numpy() * in_a + fights[["w_B"]].to_numpy() * in_b
    best, top = np.nanmax(table, axis=1), np.nanmax(values, axis=1)
    leading = values >= top[:, None] - 1e-10
    return fights.assign(
        realized=best - fights["damage"],
        expected=best - np.nansum(chances * table, axis=1),
        distribution=top - np.nansum(chances * values, axis=1),
        optimal=np.nansum(chances * leading, axis=1),
        spread=top - np.nanmin(values, axis=1),
        leader=np.where(leading.sum(axis=1) > 1, np.nan, leading.argmax(axis=1)),
    )


def recovery(fights, rule):
    earlier = fights[fights["phase"] == rule["after"]].groupby(CASE[:2])["leader"].last()
    rows = fights.loc[
        fights["phase"].isin(rule["phases"]), [*RUN, "round", "leader", "distribution", "spread"]
    ]
    before = rows.join(earlier.rename("before"), on=CASE[:2])["before"]
    leader = rows["leader"].mask(rows["leader"].isna() & (rows["round"] == 1), before).ffill()
    previous = leader.shift().mask(rows["round"] == 1, before)
    opens = (leader != previous) & previous.notna()
    rows = rows.assign(
        window=(opens | (rows["round"] == 1)).cumsum(),
        opens=opens,
        fine=rows["distribution"] <= rule["threshold"] * rows["spread"] + 1e-10,
    )
    check = rows.groupby("window").cumcount() + 1
    streak = rows["fine"].rolling(rule["consecutive"]).sum() == rule["consecutive"]
    rows["check"] = check.where(streak & (check >= rule["consecutive"]))
    windows = rows.groupby("window").agg(
        **{key: (key, "first") for key in (*CELL, "opens", "fine")},
        length=("round", "size"),
        checks=("check", "min"),
    )
    displaced = windows[windows["opens"] & ~windows["fine"]]
    return (
        displaced["checks"]
        .fillna(displaced["length"] + 1)
        .groupby([displaced[k] for k in CELL])
        .mean()
    )


def detection(fights, rule):
    delays = []
    for phase, changes in rule["changes"].items():
        alarms = fights[
            fights["alarm"] & (fights["phase"] == phase) & fights["arm"].isin(rule["arms"])
        ]
        for start, stop in zip(changes, [*changes[1:], np.inf], strict=False):
            inside = alarms[(alarms["round"] >= start) & (alarms["round"] < stop)]
            delays.append(inside.groupby(RUN)["round"].min() - start + 1)
    return pd.concat(delays).groupby(CELL).mean()


def contrasts(means, protocol):
    groups = protocol["data"]["groups"]
    for name, contrast in protocol["contrasts"].items():
        family = protocol["families"][contrast["family"]]
        size = len(groups) * sum(
            c["family"] == contrast["family"] for c in protocol["contrasts"].values()
        )
        level = 1 - 0.05 / (size if family["correction"] == "bonferroni" else 1)
        by_seed = (
            means[means.index.isin(contrast["phases"], "phase")]
            .groupby(["group", "arm", "seed"])
            .mean()
        )
        for group in groups:
            gains = (
                by_seed[group, contrast["treatment"]] - by_seed[group, contrast["control"]]
            ).to_numpy()
            options = {"n_resamples": family["resamples"], "confidence_level": level, "batch": 500}
            bounds = stats.bootstrap(
                (gains,), np.mean, method="percentile", rng=0, **options
            ).confidence_interval
            yield (
                (name, group),
                {"n": len(gains), "mean": gains.mean(), "lower": bounds.low, "upper": bounds.high},
            )


def main(study, out):
    protocol = tomllib.loads((study / "protocol.toml").read_text())
    tables = read(study, "action_tables", {"steps"})
    fights = read(
        study, "fights", {"steps", "reward", "observed", "context", "reset", "alarm_direction"}
    )
    assert not fights.duplicated([*RUN, "round"]).any()
    fights = add_regret(fights.sort_values([*RUN, "round"], ignore_index=True), tables)
    regrets = ["realized", "expected", "distribution"]
    runs = fights.groupby(RUN).agg(
        {"damage": "mean", "optimal": "mean"} | dict.fromkeys(regrets, "sum")
    )
    estimates = dict(contrasts(runs["damage"], protocol))
    for name, rate in protocol["rates"].items():
        own = fights[(fights["arm"] == rate["arm"]) & fights["phase"].isin(rate["phases"])]
        for group, share in own.groupby("group")[rate["column"]].mean().items():
            estimates[name, group] = {"value": share * rate["per"]}
    passes = {}
    for name, decision in protocol["decisions"].items():
        rules = [rule.replace(".", " ", 1).split() for rule in decision["gates"].values()]
        for group in protocol["data"]["groups"]:
            passes[name, group] = all(
                OPERATORS[op](estimates[q, group][s], float(x)) for q, s, op, x in rules
            )
    by_round = {"damage": ["mean", "sem"], "optimal": ["mean", "sem"]} | dict.fromkeys(
        [*regrets, "alarm"], "mean"
    )
    fights.groupby([*CELL, "round"]).agg(by_round).to_csv(out.with_suffix(".csv"))
    found = {
        "admission.qualified": admission(tables, protocol["admission"]),
        "contrasts.mean": {place: e["mean"] for place, e in estimates.items() if "mean" in e},
        "rates.value": {place: e["value"] for place, e in estimates.items() if "value" in e},
        **{f"regret.{name}": runs[name].groupby(CELL).mean() for name in regrets},
        "recovery.restricted_checks": recovery(fights, protocol["recovery"]["change"]),
        "detection.delay": detection(fights, protocol["detection"]),
        "decisions.passes": passes,
    }
    out.write_text(
        json.dumps({k: [[p, float(v)] for p, v in own.items()] for k, own in found.items()})
    )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
