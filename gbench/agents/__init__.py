"""What turns a task and a session into a conversation."""
