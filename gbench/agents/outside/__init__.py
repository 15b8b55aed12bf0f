"""An outside program as the agent, between two meters."""
