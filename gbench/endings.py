"""Why a run ended, and which of its outcomes count as a success."""

from enum import StrEnum

SUCCESSES = ("solved", "clean")
# The errors of runs that a stop has left without a score.
INTERRUPTED = "interrupted"
OVER_BUDGET = "cut short by the budget"
HELD_BACK = "held back until the runs that were cut short beside it are done"
OF_A_STOP = (INTERRUPTED, OVER_BUDGET, HELD_BACK)


class Ending(StrEnum):
    ANSWERED = "answered"
    TURN_CAP = "turn_cap"
    TOOL_TIMEOUT = "tool_timeout"
    CONTEXT_OVERFLOW = "context_overflow"
    PROVIDER_REFUSAL = "provider_refusal"
    BUDGET = "budget"  # cut short: no score, and not the model's failure
    STOPPED = "stopped"  # the same, by Ctrl-C or by the provider's credit running out
    ERROR = "error"

    @property
    def scored(self) -> bool:
        return not self.cut_short and self is not Ending.ERROR

    @property
    def cut_short(self) -> bool:
        """Such an ending falls on the longer runs, so those that escape it are no fair sample."""
        return self in (Ending.BUDGET, Ending.STOPPED)
