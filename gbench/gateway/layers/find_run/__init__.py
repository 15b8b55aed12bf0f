"""A condition's tools behind two: find and run."""
