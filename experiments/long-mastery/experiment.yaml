name: long-mastery
question: Can one recurrent policy, from random weights and pixels, finish the game from power-on?
hypothesis: Frozen, it reaches the hall of fame in 18 of 20 attempts or more, on every seed.
would_change_mind: One seed falls short of that, or a control does as well.
game: practice-long
agent:
  kind: dagger
  archive: {explore: 128, repeat: 0.6}
  epochs: 2
  gamma: 0.96
  entropy: 0.005
  entropy_floor: 0.1
  spread: 0.008
  memory: 128
  temperature: 0.5
card:
  description: An archive explores, as in Go-Explore. A recurrent policy then practises each skill by
    PPO, paid for milestones alone, and by DAgger from a teacher that plans on the map of the run's
    own play. Archive and teacher read game memory.
  history: None. Every route, restore and map comes from the run's own play.
  memory: The GRU's state, cleared at the start of each episode and each attempt. Exams are sat
    without the archive and the teacher.
sees: [pixels, recent_actions]
assistance: [restores, memory_cells]
budget: {actions: 500_000}
seeds: [4, 5, 6]
exams: {every: 1_000_000, attempts: 10, pass: 8}
checkpoints: {every: 100_000}
success: {claims: [composition], milestone: hall_of_fame, skills: 13}
