"""What may leave a run. Bundles, reports, comparisons and the mirror all ask here."""
