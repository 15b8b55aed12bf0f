"""The errors that gbench tells apart."""

from gbench.endings import Ending


class GbenchError(Exception):
    """Something the user can mend. The command line shows the message and no traceback.

    >>> raise GbenchError("set `source` to a results folder")
    Traceback (most recent call last):
    gbench.errors.GbenchError: set `source` to a results folder
    """

    # IPython prints a whole traceback, and tells papermill nothing, if it finds a group in here.
    __context__ = None

    def _render_traceback_(self) -> list[str]:
        """What a notebook shows."""
        return [f"{type(self).__name__}: {self}"]


class MissingVariableError(GbenchError):
    """A ${VARIABLE} or a provider's key is not set."""


class RunEndedError(Exception):
    """A run ends before the model has answered."""

    def __init__(self, ending: Ending, message: str = "") -> None:
        super().__init__(message)
        self.ending = ending


class BrokenRunError(RunEndedError):
    """The infrastructure, not the model, ended a run: it gets no score and is run again."""

    def __init__(self, message: str) -> None:
        super().__init__(Ending.ERROR, message)


class ProviderStoppedError(BrokenRunError):
    """A bad key, or no credit: no other run with this provider can succeed either."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.ending = Ending.STOPPED


def innermost(error: BaseException) -> BaseException:
    """The first real error inside the groups that task groups wrap around it."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error
