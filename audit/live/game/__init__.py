"""A live game: a run that is played one request at a time, by a program or a person."""
