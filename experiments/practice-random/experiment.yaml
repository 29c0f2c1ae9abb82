name: practice-random
question: How far does uniformly random play get in the practice quest?
hypothesis: It stumbles through the first rooms, and no further.
would_change_mind: It reaches the hall of fame.
game: practice
agent: {kind: random}
card:
  description: Presses one of the eight buttons at random. It looks at nothing and learns nothing.
sees: []
budget: {actions: 10_000}
