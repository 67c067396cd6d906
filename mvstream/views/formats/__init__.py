"""One reader per file format. Each lists what a file holds as a catalog."""
