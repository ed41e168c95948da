"""An earlier release's notebooks give way to the new ones, and no edit is lost."""

import nbformat
import pytest

from rework.study import published_files


def test_an_owner_takes_the_new_notebooks_and_keeps_what_they_changed(released, rework):
    edited, only_run = (released.notebooks / f"{name}.ipynb" for name in ("01-logs", "07-cost"))
    for path, source in ((edited, "my_own = 1"), (only_run, "")):
        notebook = nbformat.read(path, as_version=4)
        notebook.cells.append(nbformat.v4.new_code_cell(source, execution_count=3))
        nbformat.write(notebook, path)
    mine = edited.read_bytes()
    (released.notebooks / "06-verdict.ipynb").unlink()

    assert "Kept your edited 01-logs.ipynb" in rework("notebooks").stdout

    assert edited.read_bytes() == mine
    assert not (released.notebooks / "06-verdict.ipynb").exists()
    for name in ("new/01-logs", "07-cost", "05-reload-rate", "any-rule"):
        path = released.notebooks / f"{name}.ipynb"
        assert path.read_bytes() == (published_files() / "notebooks" / path.name).read_bytes()
    assert "no newer notebook" in rework("notebooks").stdout


@pytest.mark.parametrize("release", ["released", "second_release"])
def test_every_unedited_notebook_of_either_release_is_replaced(release, request, rework):
    study = request.getfixturevalue(release)
    rework("notebooks")
    for shipped in (published_files() / "notebooks").glob("*.*"):
        own = study.notebooks / shipped.name
        assert own.read_bytes() == shipped.read_bytes(), shipped.name


@pytest.mark.slow
def test_the_second_releases_study_runs_with_an_edited_notebook_among_the_new(
    second_release, rework
):
    edited = second_release.notebooks / "06-verdict.ipynb"
    notebook = nbformat.read(edited, as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell("print('my own', 6 * 7)"))
    nbformat.write(notebook, edited)
    assert "Kept your edits to 06-verdict.ipynb" in rework("run").stderr
    pages = {path.stem: path.read_text("utf-8") for path in second_release.reports.glob("*.html")}
    assert "my own 42" in pages["06-verdict"]
    assert "equal the record 01-replication-1" in pages["05-reload-rate"]
    assert "equal the record 03-advice-1" in pages["09-advice"]
