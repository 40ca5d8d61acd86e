"""Words an exception for the step's author."""

import os
import sys
import traceback

import weir

_OWN = (os.path.dirname(weir.__file__), "<frozen importlib", "<string>")


def outlook(error: BaseException, on_worker: bool) -> str:
    """Whether another attempt, perhaps on another worker, could go better."""
    may_pass = isinstance(error, ConnectionError | TimeoutError)
    return "uncertain" if may_pass or (on_worker and _missing(error)) else "certain"


def explain(error: BaseException) -> str:
    report = traceback.TracebackException.from_exception(error)
    frames = [frame for frame in report.stack if not _is_own(frame.filename)]
    if not frames and isinstance(error, weir.WeirError):
        return str(error)
    # Any other fault with no frame of the step's is Weir's own, and keeps its frames.
    if frames or isinstance(error, SyntaxError | ImportError):
        report.stack[:] = frames
    text = "".join(report.format()).rstrip()
    if "\n" in text:
        text = f"it raised {type(error).__name__}\n{text}"
    if missing := _missing(error):
        text += (
            f"\n{missing} is neither a file of the pipeline nor a package of {sys.executable} on "
            f"{os.uname().nodename}; install it there, or choose another interpreter with --python"
        )
    return text


def _is_own(file: str) -> bool:
    return file.startswith(_OWN) or file.endswith("importlib/__init__.py")


def _missing(error: BaseException) -> str | None:
    return error.name if isinstance(error, ModuleNotFoundError) else None
