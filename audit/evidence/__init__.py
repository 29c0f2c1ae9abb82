"""What is shown to others: tables, report, signature, and their verification."""
