"""What every layer needs: errors, findings, hashing, durable files and typed documents."""
