"""Which of a gateway's three differences saves the tokens."""
