"""Finding a Python that has an optional mesher."""

import os
import subprocess
import sys
from functools import cache
from importlib.util import find_spec

from arteries.errors import InputError

SYSTEM_PYTHON = "/usr/bin/python3"

_HOW_TO_INSTALL = {
    "pygalmesh": "`apt install python3-pygalmesh` on Debian. Or compile it with "
    "`pip install 'cfstudy[pygalmesh]'`, which needs a C++ compiler and the headers of CGAL 5 "
    "and Eigen",
    "tetgen": "`pip install 'cfstudy[tetgen]'`",
}


def python_with(package: str) -> list[str]:
    """The command for our own Python if it has the package, else for the system's.

    A distribution builds pygalmesh for its own Python only, and using that saves compiling CGAL.
    """
    if find_spec(package):
        return [sys.executable, "-P"]
    return _other_python_with(SYSTEM_PYTHON, package)


@cache  # which keeps no error, so a package that is installed later is found
def _other_python_with(python: str, package: str) -> list[str]:
    system = [python, "-I"]  # -I keeps our PYTHONPATH from it
    lookup = f"from importlib.util import find_spec; assert find_spec({package!r})"
    if (
        os.access(python, os.X_OK)
        and subprocess.run([*system, "-c", lookup], capture_output=True).returncode == 0
    ):
        return system
    raise InputError(
        f"mesh.method: {package} is not installed. Install it with {_HOW_TO_INSTALL[package]}"
    )
