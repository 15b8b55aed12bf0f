"""One study at several sizes of data."""
