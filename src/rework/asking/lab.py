"""Starts JupyterLab on a study, so that what it saves is fit to commit."""

import importlib.util
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jupyter_client.kernelspec import NATIVE_KERNEL_NAME, KernelSpec, KernelSpecManager

from rework.errors import ReworkError
from rework.privacy import is_private
from rework.study import Study

NOTEBOOK = "02-labeling.ipynb"


class OwnKernel(KernelSpecManager):
    """Runs `python3` with this interpreter: the user's own `python3` kernel may lack rework."""

    def get_kernel_spec(self, kernel_name: str) -> KernelSpec:
        spec = super().get_kernel_spec(kernel_name)
        if kernel_name == NATIVE_KERNEL_NAME:
            spec.argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        return spec


def lab_command(study: Study, arguments: Sequence[str] = ()) -> list[str]:
    """JupyterLab under this interpreter, whose own kernel needs no registering."""
    if importlib.util.find_spec("jupyterlab") is None:
        raise ReworkError("JupyterLab is not installed; reinstall rework-study.")
    settings = {
        "ServerApp.root_dir": str(study.root),
        "ServerApp.ip": "127.0.0.1",
        "ServerApp.kernel_spec_manager_class": f"{__name__}.OwnKernel",
        "ContentsManager.pre_save_hook": f"{__name__}.keep_private",
    }
    if (study.notebooks / NOTEBOOK).is_file():
        settings["LabApp.default_url"] = quote(f"/lab/tree/{study.notebooks.name}/{NOTEBOOK}")
    # Jupyter refuses a setting that is given twice, and the person's is the one to keep.
    given = {argument.lstrip("-").partition("=")[0] for argument in arguments}
    given |= {_ALIASES[alias] for alias in given & _ALIASES.keys()}
    options = [f"--{name}={value}" for name, value in settings.items() if name not in given]
    # -P keeps a study's own files from being imported in place of Jupyter's.
    return [sys.executable, "-P", "-m", "jupyterlab", *options, *arguments]


_ALIASES = {"ip": "ServerApp.ip", "notebook-dir": "ServerApp.root_dir"}


def lab_environment() -> dict[str, str]:
    """Lets Jupyter find labconfig/, without which an offer of its news covers the questions."""
    folders = filter(None, (os.environ.get("JUPYTER_CONFIG_PATH"), str(Path(__file__).parent)))
    return os.environ | {"JUPYTER_CONFIG_PATH": os.pathsep.join(folders)}


def keep_private(model: dict[str, Any], **_: object) -> None:
    """Jupyter's hook before a save: no widget state in a notebook, no output in a private one."""
    if model.get("type") != "notebook":
        return
    notebook = model["content"]
    metadata = notebook.get("metadata", {})
    metadata.pop("widgets", None)
    if is_private(notebook):
        for cell in notebook.get("cells", []):
            if cell.get("cell_type") == "code":
                cell.update(outputs=[], execution_count=None)
                cell.get("metadata", {}).pop("execution", None)
