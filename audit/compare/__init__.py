"""Comparing variants by their frozen exams. Equal runs give equal figures on every machine."""
