"""The lab's data, context and toolkit, taken to live systems."""
