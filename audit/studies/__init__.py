"""Many runs: variants and seeds, executors, benchmarks and searches."""
