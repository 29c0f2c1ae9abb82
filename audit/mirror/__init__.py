"""MLflow as a view of the ledger. The mirror only reads runs, and nothing reads the mirror back."""
