"""Read-only routes over a folder of runs and a register, for the page's Runs view."""
