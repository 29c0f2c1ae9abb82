"""`audit mcp`: a declared game, played by any client of the Model Context Protocol."""
