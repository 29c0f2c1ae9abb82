"""Writing runs as a bundle: redaction, accounting and signing."""
