"""Finding and running the Quarto command line."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tacstats.errors import InputError

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def find_quarto() -> Path:
    """The `quarto` on PATH, else the one beside this Python."""
    found = shutil.which("quarto") or shutil.which("quarto", path=Path(sys.executable).parent)
    if not found:
        raise InputError(
            "Quarto is needed to render a report, and there is no `quarto` on PATH. Install it "
            "from quarto.org or with `pip install quarto-cli`. `tacstats export` works without it."
        )
    return Path(found).absolute()


def render(quarto: Path, document: Path) -> None:
    """Render a document as the only one of a project, so that Quarto looks at nothing above it."""
    (document.parent / "_quarto.yml").write_text("project:\n  type: default\n")
    # Set when we are called from another project's script, these would point Quarto back at it.
    inherited = ("QUARTO_PROJECT_", "QUARTO_PROFILE", "QUARTO_DOCUMENT_")
    environment = {k: v for k, v in os.environ.items() if not k.startswith(inherited)}
    try:
        subprocess.run(
            [quarto, "render", document.name, "--no-execute"],
            cwd=document.parent,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            check=True,
        )
    except (subprocess.CalledProcessError, OSError) as error:
        said = _COLOUR.sub("", getattr(error, "output", None) or str(error))
        ending = "\n".join(said.split("Stack trace:")[0].strip().splitlines()[-8:])
        raise InputError(
            f"{quarto} could not render the report. Check it with `quarto check`; a Quarto from "
            f"conda works only in its activated environment. It said:\n{ending}"
        ) from None
