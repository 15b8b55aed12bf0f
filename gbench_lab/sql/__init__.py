"""A model's SQL: read in any common spelling, checked, and run in a process with limits."""
