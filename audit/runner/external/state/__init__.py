"""Storing a user's objects without pickle, and putting them back in place.

`encoding` reads an object into a JSON tree and arrays, `files` stores these, and `restoring` makes
the object again what it was. Torch is used only if the user has imported it.
"""
