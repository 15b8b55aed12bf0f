"""In a read task, what would change a user's system is not sent."""
