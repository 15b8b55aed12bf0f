"""What the bundled studies need beyond their notebooks."""
