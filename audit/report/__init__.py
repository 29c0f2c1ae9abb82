"""Views of evidence: reports, charts and clips. Their wording and style may change freely."""
