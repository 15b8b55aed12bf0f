"""Answers of any shape, read with no rubric: the golden and the question say what to look for."""
