name: practice-archive-pixels
question: Can an archive find the end of the practice quest if it tells situations apart by the screen?
hypothesis: It reaches the hall of fame, more slowly than with cells from game memory.
would_change_mind: The wandering postie or the warden's duel holds it up for the whole budget.
game: practice
agent: {kind: archive, cells: pixels}
card:
  description: Remembers the shortest way to each rare sight, returns there and presses at random.
  memory: The archive lasts the whole of training. Exams are sat without it.
  limitations: It has no parameters, so it cannot learn. It is told of milestones, as of a score.
sees: [pixels]
assistance: [restores]
budget: {actions: 150_000, until: hall_of_fame}
success: {milestone: hall_of_fame}
