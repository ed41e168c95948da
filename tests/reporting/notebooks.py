"""Small notebooks for tests."""

import nbformat
import pytest

from rework.reporting.kernel import read_notebook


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


def execute_here(path, *, variables):
    """Stands in for a kernel, which takes seconds to start: each cell's last value is shown."""
    notebook, names = read_notebook(path), {}
    with pytest.MonkeyPatch.context() as patch:
        for name, value in variables.items():
            patch.setenv(name, value)
        for cell in notebook.cells:
            if cell.cell_type == "code":
                *statements, last = cell.source.splitlines()
                exec("\n".join(statements), names)
                shown = {"text/html": eval(last, names)._repr_html_()}
                cell.outputs = [nbformat.v4.new_output("display_data", shown)]
    return notebook
