name: practice-mcp
question: How far does an MCP client get in the practice quest?
game: practice
agent:
  kind: live # with no module: `audit mcp` serves it, and the client plays
card:
  description: Whatever is behind an MCP client. Only its buttons are seen.
sees: [pixels, recent_actions] # add position, health, level or badges to tell it more
assistance: [] # with restores, it can save and load
budget: {actions: 2_000}
