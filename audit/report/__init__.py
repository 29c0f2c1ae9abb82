"""A bundle's report and charts, which are functions of its contents alone."""
