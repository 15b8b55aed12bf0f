"""Loads, checks and exports the lab's data, context and toolkit for live systems."""
