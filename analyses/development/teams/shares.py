"""Each arm's regret as a share of the control's, in a study of `teams`.

Usage: python shares.py STUDY > TABLE.md
"""

import sys

import tacstats
from tacstats.reporting.tables import Table, label, value

CONTROL = "independent-online"

if __name__ == "__main__":
    results = tacstats.analyze(sys.argv[1])
    regret = results.regret.query("phase == 'switch'").sort_values("expected")
    regret["share"] = regret["expected"] / regret.set_index("arm").loc[CONTROL, "expected"]
    columns = [
        label("Arm", "arm"),
        value("Expected regret (HP)", "expected", "{:.0f}".format),
        value("Share of the control's", "share", "{:.0%}".format),
        value("Chance of a best action", "optimal_probability", "{:.0%}".format),
    ]
    standing = ", ".join(results.about.labels).capitalize() or "Reserved seeds, descriptive"
    caption = f"{standing}. Regret over the 32 fights of `switch`, averaged over seeds."
    table = Table("shares", caption, columns, regret.to_dict("records"))
    print(*table.markdown(), "", f": {caption} {{#tbl-shares}}", sep="\n")
