"""From the files that users type to validated, frozen objects."""
