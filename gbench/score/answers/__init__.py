"""Text to rows. What cannot be read is reported, and never guessed."""
