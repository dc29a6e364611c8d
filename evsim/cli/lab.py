"""`evsim lab`."""

import os
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

import evsim
from evsim.cli.terminal import say, without_tracebacks
from evsim.errors import FileError, InvalidArgumentException
from evsim.quantities import counted


def lab(
    context: typer.Context,
    folder: Annotated[str, typer.Argument(help="Where the notebooks go.")] = "evsim-course",
    copy_only: Annotated[bool, typer.Option("--copy-only", help="Open nothing.")] = False,
) -> None:
    """Copy the course to a folder, and open it in JupyterLab.

    Files that are there already stay as they are. Other options go to JupyterLab.
    """
    for_jupyter = context.args
    if folder.startswith("-"):
        folder, for_jupyter = "evsim-course", [folder, *for_jupyter]
    with without_tracebacks():
        target = Path(os.path.expanduser(folder)).absolute()
        copied, kept = copy_course(target)
        say(f"Copied {counted(copied, 'file')} to {target}, and kept {kept} that were there.")
        if copy_only:
            return
        if find_spec("jupyterlab") is None:
            raise InvalidArgumentException("JupyterLab is missing. Run: pip install jupyterlab")
    os.chdir(target)
    import_module("jupyterlab.labapp").main(argv=for_jupyter)


def copy_course(target: Path) -> tuple[int, int]:
    """Returns how many files were copied, and how many were kept."""
    package = Path(evsim.__file__).parent
    course = package / "course" if (package / "course").is_dir() else package.parent / "notebooks"
    names = [path.relative_to(course) for path in sorted(course.rglob("*")) if path.is_file()]
    names = [name for name in names if not any(p.startswith((".", "__")) for p in name.parts)]
    if not names:
        raise FileError("This installation of evsim has no course. Install it again.")
    copied = 0
    try:
        for name in names:
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            if not os.path.lexists(target / name):
                with (target / name).open("xb") as file:
                    file.write((course / name).read_bytes())
                copied += 1
    except OSError as error:
        raise FileError(
            f"Cannot copy to {target}: {error.strerror}. Name another folder."
        ) from None
    return copied, len(names) - copied
