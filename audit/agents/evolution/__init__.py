"""Neuroevolution: `agent` breeds the small `network`, and `genealogy` records the births."""
