"""From a protocol and its tables to results, and the audit of those results."""
