"""Executes notebooks with this interpreter, whatever kernels and profiles the user has."""

import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_notebook

from rework.errors import NothingToShow, ReworkError
from rework.files import read_text
from rework.reporting.blocks import notice
from rework.reporting.markdown import with_code
from rework.study import EXPORTING
from rework.text import printable, shorten

CELL_SECONDS = 600
LONGEST_SOCKET_PATH = 90  # Systems allow 104 or 108 bytes, and the client adds a suffix.
KERNEL = (
    "-P",  # A file beside the notebook cannot stand in for a module that the kernel needs.
    "-m", "ipykernel_launcher", "-f", "{connection_file}",
    "--InteractiveShellApp.exec_PYTHONSTARTUP=False", "--HistoryManager.enabled=False",
)  # fmt: skip
# Run before each notebook. A module beside it is found, as in JupyterLab, but after all others.
AFRESH = """
import os, sys
os.chdir({!r})
sys.path.append(os.getcwd())
%reset -f
"""
KERNEL_VARIABLES = {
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


def read_notebook(path: Path, left_out: str = "") -> NotebookNode:
    """Without the cells that have the tag `left_out`."""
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
    notebook.cells = [one for one in notebook.cells if left_out not in one.metadata.get("tags", ())]
    return notebook


class CellFailure(ReworkError):
    def __init__(self, path: Path, cell: int, cause: str) -> None:
        self.cause = shorten(printable(cause), 200)
        super().__init__(
            f"{path.name} failed in code cell {max(cell, 1)} ({self.cause}); correct it, or move "
            f"it out of {path.parent}."
        )


@dataclass(frozen=True)
class Kernel:
    """Runs notebooks in turn. Each finds no variable of the last, but all that it imported."""

    client: NotebookClient
    launch: Mapping[str, Any]

    def run(self, path: Path, folder: Path, left_out: str = "") -> NotebookNode:
        """The notebook with fresh outputs, from running it in `folder`. The file stays as it is."""
        notebook = read_notebook(path, left_out)
        for cell in notebook.cells:
            if cell.cell_type == "code":
                cell.outputs = []  # A cell tagged to be skipped would keep what was saved with it.
        try:
            self._execute(new_notebook(cells=[new_code_cell(AFRESH.format(str(folder)))]))  # type: ignore[no-untyped-call]
            return self._execute(notebook)
        except CellExecutionError as error:
            if error.ename == NothingToShow.__name__:
                return ended_early(notebook)
            cause = f"{error.ename}: {error.evalue}"
        except CellTimeoutError:
            cause = f"no result in {CELL_SECONDS} seconds"
        except RuntimeError as error:  # The kernel died, or never started.
            cause = str(error)
        raise CellFailure(path, self.client.code_cells_executed, cause)

    def _execute(self, notebook: NotebookNode) -> NotebookNode:
        self.client.nb = notebook
        self.client.execute(**self.launch)
        return notebook


@contextmanager
def new_kernel(variables: Mapping[str, str]) -> Iterator[Kernel]:
    """It starts with its first notebook, and belongs to this thread."""
    with tempfile.TemporaryDirectory(prefix="rework-", ignore_cleanup_errors=True) as scratch:
        manager = ThisInterpreter(**_connection(Path(scratch)))
        client = NotebookClient(NotebookNode(), manager, timeout=CELL_SECONDS, record_timing=False)  # type: ignore[no-untyped-call]
        own = {**KERNEL_VARIABLES, "IPYTHONDIR": scratch, EXPORTING: scratch, **variables}
        quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
        try:
            yield Kernel(client, {"env": {**os.environ, **own}, **quiet})
        finally:
            if client.kc:
                client.kc.stop_channels()
            if manager.has_kernel:
                run_sync(manager.shutdown_kernel)()


def execute(
    path: Path, *, folder: Path | None = None, variables: Mapping[str, str] | None = None
) -> NotebookNode:
    """One notebook in a kernel of its own. It runs in `folder`, which is its own by default."""
    with new_kernel(variables or {}) as kernel:
        return kernel.run(path, folder or path.parent)


def ended_early(notebook: NotebookNode) -> NotebookNode:
    """Up to the cell that had nothing to show, with its reason in place of the error."""
    for number, cell in enumerate(notebook.cells):
        for output in cell.get("outputs", ()):
            if output.output_type == "error":
                shown = {"text/html": notice("This page ends here.", with_code(output.evalue)).html}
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
