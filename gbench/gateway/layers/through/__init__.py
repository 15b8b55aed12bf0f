"""A token saver, or any proxy, in front of a condition."""
