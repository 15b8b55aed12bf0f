"""Figures on seaborn, with one palette and titles that state what the data shows."""
