name: practice-archive
question: Is finding the end of the practice quest the same as learning to play it?
hypothesis: The archive reaches the hall of fame, and its explorer alone can repeat none of it.
would_change_mind: The explorer beats chance at a skill.
game: practice
agent: {kind: archive}
card:
  description: Remembers the shortest way to each situation, returns there and presses at random.
  memory: The archive lasts the whole of training. Exams are sat without it.
  limitations: It has no parameters, so it cannot learn.
sees: []
assistance: [restores, memory_cells]
budget: {actions: 100_000, until: hall_of_fame}
success: {milestone: hall_of_fame}
