"""The lab's defaults. Light to import."""

from datetime import date

REFERENCE_DATE = date(2026, 7, 16)  # the day that the bundled data's rules count from
BEST_PATH_AGENT = "reference/frugal"
