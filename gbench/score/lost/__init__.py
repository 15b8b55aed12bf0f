"""Whether a replay's results still hold the data that the recorded answer used."""
