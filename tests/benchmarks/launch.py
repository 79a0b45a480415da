"""Runs a command and reports its time and peak memory.

A child inherits its parent's peak, so the parent must be as small as this script.
"""

import os
import sys
import time

report, *command = sys.argv[1:]
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
seconds = time.perf_counter() - start
with open(report, "w") as file:  # noqa: PTH123
    print(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6, file=file)
sys.exit(os.waitstatus_to_exitcode(status))
