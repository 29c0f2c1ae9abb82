"""A bundle: its tables, its seal and signature, and publishing one."""
