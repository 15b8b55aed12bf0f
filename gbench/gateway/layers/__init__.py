"""What stands between an agent and a condition's servers."""
