"""Executes a notebook with this interpreter, whatever kernels and profiles the user has."""

import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import nbformat
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError
from nbformat import NotebookNode

from rework.errors import NothingToShow, ReworkError
from rework.files import read_text
from rework.reporting.blocks import notice
from rework.study import EXPORTING
from rework.text import printable, shorten

CELL_SECONDS = 600
LONGEST_SOCKET_PATH = 90  # Systems allow 104 or 108 bytes, and the client adds a suffix.
KERNEL = (
    "-P",  # A file beside the notebook cannot stand in for a module that the kernel needs.
    "-m", "ipykernel_launcher", "-f", "{connection_file}",
    "--InteractiveShellApp.exec_PYTHONSTARTUP=False", "--HistoryManager.enabled=False",
)  # fmt: skip
KERNEL_VARIABLES = {
    EXPORTING: "1",
    "MPLBACKEND": "module://matplotlib_inline.backend_inline",
    "PYTHONHASHSEED": "0",
    "OPENBLAS_NUM_THREADS": "1",  # Kernels run side by side, where its threads only spin.
}

# On Windows, ZeroMQ says this in each thread that talks to a kernel, and then works round it.
warnings.filterwarnings("ignore", "Proactor event loop does not implement", RuntimeWarning)


class ThisInterpreter(AsyncKernelManager):
    @property
    def kernel_spec(self) -> KernelSpec:
        return KernelSpec(argv=[sys.executable, *KERNEL], language="python")


def read_notebook(path: Path) -> NotebookNode:
    text = read_text(path)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Cells without ids are given them.
            notebook: NotebookNode = nbformat.reads(text, as_version=4)  # type: ignore[no-untyped-call]
            nbformat.validate(notebook, relax_add_props=True)
    except (ValueError, AttributeError, TypeError, KeyError, nbformat.ValidationError):
        raise ReworkError(
            f"{path.name} is not a valid notebook; restore it, or move it out of {path.parent}."
        ) from None
    return notebook


def execute(
    path: Path, *, folder: Path | None = None, variables: Mapping[str, str] | None = None
) -> NotebookNode:
    """The notebook with fresh outputs. It runs in `folder` (its own by default); the file stays."""
    notebook = read_notebook(path)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = []  # A cell tagged to be skipped would keep what was saved with it.
    with tempfile.TemporaryDirectory(prefix="rework-", ignore_cleanup_errors=True) as scratch:
        manager = ThisInterpreter(**_connection(Path(scratch)))
        client = NotebookClient(notebook, km=manager, timeout=CELL_SECONDS, record_timing=False)
        own = {**KERNEL_VARIABLES, "IPYTHONDIR": scratch, **(variables or {})}
        try:
            client.execute(
                cleanup_kc=True,
                cwd=str(folder or path.parent),
                env={**os.environ, **own},
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
        except CellExecutionError as error:
            if error.ename == NothingToShow.__name__:
                return ended_early(notebook)
            raise _failure(path, client, f"{error.ename}: {error.evalue}") from None
        except CellTimeoutError:
            raise _failure(path, client, f"no result in {CELL_SECONDS} seconds") from None
        except RuntimeError as error:  # The kernel died, or never started.
            raise _failure(path, client, str(error)) from None
    return notebook


def ended_early(notebook: NotebookNode) -> NotebookNode:
    """Up to the cell that had nothing to show, with its reason in place of the error."""
    for number, cell in enumerate(notebook.cells):
        for output in cell.get("outputs", ()):
            if output.output_type == "error":
                shown = {"text/html": notice("This page ends here.", output.evalue).html}
                output.update(output_type="display_data", data=shown, metadata={})
                del output["ename"], output["evalue"], output["traceback"]
                del notebook.cells[number + 1 :]
                return notebook
    return notebook


def _connection(scratch: Path) -> dict[str, Any]:
    """Sockets in a private folder where the system has them, so that no port is opened."""
    settings = {"connection_file": str(scratch / "kernel.json")}
    socket = scratch / "socket"
    if os.name == "posix" and len(os.fsencode(socket)) <= LONGEST_SOCKET_PATH:
        return settings | {"transport": "ipc", "ip": str(socket)}
    return settings


def _failure(path: Path, client: NotebookClient, cause: str) -> ReworkError:
    return ReworkError(
        f"{path.name} failed in code cell {max(client.code_cells_executed, 1)} "
        f"({shorten(printable(cause), 200)}); correct it, or move it out of {path.parent}."
    )
