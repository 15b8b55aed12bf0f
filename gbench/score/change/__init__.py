"""A golden that writes: the difference that it makes, against the one that a run made."""
