import shutil
from contextlib import chdir

import pytest
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from rework.reporting import evidence, site, style
from rework.scoring.sessions import values
from rework.study import Study
from tests.reporting.notebooks import run_notebooks_here
from tests.reporting.studies import keep_one_rule, make_study


@pytest.fixture(scope="session")
def draft(tmp_path_factory, rework):
    """6 rework and 12 normal sessions, labelled and not frozen. Copy it before changing it."""
    return make_study(rework, tmp_path_factory.mktemp("draft"), 6, 12, frozen=False)


@pytest.fixture(scope="session")
def frozen(draft, copy_of, rework):
    """The same, frozen and never scored. Copy it too."""
    study = copy_of(draft)
    with chdir(study.root):
        rework("freeze")
    return study


@pytest.fixture(scope="session")
def copy_of(tmp_path_factory):
    def copy(study):
        root = tmp_path_factory.mktemp("copy") / study.root.name
        return Study.find(shutil.copytree(study.root, root))

    return copy


@pytest.fixture
def study(draft, copy_of, monkeypatch):
    """A copy of the draft with one rule, as the current folder."""
    study = copy_of(draft)
    keep_one_rule(study)
    monkeypatch.chdir(study.root)
    return study


@pytest.fixture(scope="session")
def run_here(rework, tmp_path_factory):
    """`rework run` with no kernel and no published study.

    Drawing is slow, so it is optional, and only the browser tests lay a figure out.
    """
    nowhere = tmp_path_factory.mktemp("unpublished")

    def run(study, *arguments, draws=False):
        with chdir(study.root), pytest.MonkeyPatch.context() as patch:
            patch.setattr(site, "run_notebooks", run_notebooks_here)
            patch.setattr(evidence, "published_files", lambda: nowhere)
            patch.setattr(ConstrainedLayoutEngine, "execute", lambda *_: None)
            patch.setattr(style, "PHONE_WIDTH", 0)
            if not draws:
                patch.setattr(Figure, "savefig", lambda _, file, **__: file.write('id="figure_1"'))
            return rework("run", *arguments)

    return run


@pytest.fixture(scope="module")
def one_comparator():
    """Each comparator costs as much to score as a rule, and one shows as well as seven."""
    every = values.comparator_metrics
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(values, "comparator_metrics", lambda registration: every(registration)[:1])
        yield
