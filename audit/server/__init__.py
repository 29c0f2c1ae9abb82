"""`audit serve`: live games and the web page over HTTP, on loopback."""
