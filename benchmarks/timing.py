"""What a command costs, with all the processes that it starts."""

import json
import subprocess
import sys
from typing import Any, NamedTuple

# A process inherits its parent's peak memory, so a bare Python stands between.
_LAUNCHER = """
import json, os, subprocess, sys, time
started_s = time.perf_counter()
process = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
_, status, usage = os.wait4(process.pid, 0)
spent = time.perf_counter() - started_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3
print(json.dumps([os.waitstatus_to_exitcode(status), *spent]))
"""


class Cost(NamedTuple):
    exit_code: int
    wall_s: float
    cpu_s: float
    peak_mb: float
    """Of the largest single process."""


def cost_of(*command: Any) -> Cost:
    launch = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    return Cost(*json.loads(subprocess.check_output(launch)))
