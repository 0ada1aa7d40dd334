"""One module for each input format. Its `read(file)` yields the file's rows in blocks."""
