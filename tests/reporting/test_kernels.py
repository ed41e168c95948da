"""Notebooks in real kernels: which of them share one, and what one leaves for the next."""

import os

import nbformat
import pytest

from rework.errors import ReworkError
from rework.reporting.notebooks import Notebook, answer_first, run_notebooks
from tests.reporting.notebooks import execute_here, write_notebook

WHERE = "import os\nprint(os.getpid(), 'left' in dir())\nleft = 1"
STOP = "from rework.errors import NothingToShow\nraise NothingToShow('Too few.')"


def notebook(folder, name, *sources, is_shipped):
    path = write_notebook(folder / f"{name}.ipynb", *sources)
    return Notebook(path, "", f"{name}.html", name, is_shipped)


@pytest.mark.slow
def test_shipped_notebooks_share_a_kernel_but_no_variable_and_a_users_has_its_own(tmp_path):
    notebooks = [
        notebook(tmp_path, "first", WHERE, STOP, is_shipped=True),
        notebook(tmp_path, "mine", WHERE, is_shipped=False),
        notebook(tmp_path, "second", WHERE, is_shipped=True),
    ]
    with run_notebooks(notebooks, folder=tmp_path, variables={}, kernels=2) as runs:
        first, mine, second = (executed.cells[0].outputs[0].text.split() for _, executed in runs)
    assert first == second != mine
    assert second[1] == "False"
    if os.name == "posix":
        with pytest.raises(ProcessLookupError):
            os.kill(int(first[0]), 0)


@pytest.mark.slow
def test_a_failure_in_a_shared_kernel_names_its_own_notebook_and_cell(tmp_path):
    sources = {"fine": ["1", "2"], "broken": ["1 / 0"], "later": ["1"]}
    notebooks = [notebook(tmp_path, name, *sources[name], is_shipped=True) for name in sources]
    with (
        pytest.raises(ReworkError, match=r"broken\.ipynb failed in code cell 1 "),
        run_notebooks(notebooks, folder=tmp_path, variables={}, kernels=1) as runs,
    ):
        list(runs)


def test_what_a_cell_tagged_answer_shows_goes_under_the_title(tmp_path):
    saying = "from rework import notebook\nnotebook.say('No.')"
    path = write_notebook(tmp_path / "mine.ipynb", "# Title", "## Method", saying)
    content = nbformat.read(path, as_version=4)
    content.cells[2].metadata["tags"] = ["answer"]
    nbformat.write(content, path)
    _, answer, _, cell = answer_first(execute_here(path)).cells
    assert (answer.source, cell.outputs) == ("<p>No.</p>", [])
