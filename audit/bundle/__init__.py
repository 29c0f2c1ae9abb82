"""The format of a bundle: its files, its tables, its manifest and its signature."""
