"""The fieldbook: one offline page on which to watch a simulated study's fights."""

from tacstats.reporting.fieldbook.book import Fieldbook, write_fieldbook
from tacstats.reporting.fieldbook.replays import ReplayMismatch

__all__ = ["Fieldbook", "ReplayMismatch", "write_fieldbook"]
