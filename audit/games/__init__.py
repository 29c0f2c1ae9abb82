"""The games that ship with playaudit, each with its source and its builder."""
