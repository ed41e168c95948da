"""Small notebooks for tests."""

import sys
from contextlib import chdir, contextmanager
from uuid import uuid4

import matplotlib.pyplot as plt
import nbformat
import polars as pl
import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.display import display
from IPython.utils.capture import capture_output
from nbformat.v4 import new_output
from traitlets.config import Config

from rework.errors import NothingToShow
from rework.reporting.kernel import ended_early, read_notebook
from rework.reporting.notebooks import answer_first
from rework.study import EXPORTING


def write_notebook(path, *sources, **metadata):
    """A source that begins with `#` is prose; any other is code."""
    cells = [
        nbformat.v4.new_markdown_cell(source)
        if source.startswith("#")
        else nbformat.v4.new_code_cell(source)
        for source in sources
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    notebook = nbformat.v4.new_notebook(cells=cells, metadata=metadata)
    path.write_text(nbformat.writes(notebook), encoding="utf-8")
    return path


def execute_here(path, *, folder=None, variables=(), skips=True, left_out=""):
    """Runs a notebook's cells in this process, since a kernel takes seconds to start."""
    content = read_notebook(path, left_out)
    with _shell(folder or path.parent, dict(variables)) as shell:
        for cell in content.cells:
            is_skipped = skips and "skip-execution" in cell.metadata.get("tags", ())
            if cell.cell_type != "code" or is_skipped:
                continue
            with capture_output() as shown:
                result = shell.run_cell(cell.source)
                if result.result is not None:
                    display(result.result)
                _flush_figures()
            if isinstance(error := result.error_in_exec, NothingToShow):
                cell.outputs = [new_output("error", ename="", evalue=str(error), traceback=[])]
                return ended_early(content)
            result.raise_error()
            cell.outputs = [new_output("stream", text=shown.stdout)] if shown.stdout else []
            cell.outputs += [new_output("display_data", one.data) for one in shown.outputs]
    return content


@contextmanager
def run_notebooks_here(notebooks, *, folder, variables, kernels):
    """Stands in for `run_notebooks`."""

    def run(one):
        options = {"folder": one.folder or folder, "variables": variables, "left_out": one.left_out}
        return answer_first(execute_here(one.path, **options))

    yield ((one, run(one)) for one in notebooks)


@contextmanager
def _shell(folder, variables):
    with pytest.MonkeyPatch.context() as patch, chdir(folder), plt.rc_context(), pl.Config():
        for name, value in ({EXPORTING: uuid4().hex} | variables).items():
            patch.setenv(name, value)
        for name in ("displayhook", "excepthook"):
            patch.setattr(sys, name, getattr(sys, name))
        patch.setitem(sys.modules, "__main__", sys.modules["__main__"])
        patch.setattr(plt, "show", _flush_figures)
        shell = InteractiveShell.instance(config=Config({"HistoryManager": {"enabled": False}}))
        shell.display_formatter.active_types = ["text/plain", "text/html"]
        shell.displayhook.write_output_prompt = shell.displayhook.write_format_data = lambda *_: (
            None
        )
        try:
            yield shell
        finally:
            plt.close("all")
            InteractiveShell.clear_instance()


def _flush_figures():
    for number in plt.get_fignums():
        display(plt.figure(number))
    plt.close("all")
