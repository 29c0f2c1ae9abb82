"""Benchmarks and searches. Each writes ordinary declarations, and makes ordinary runs."""
