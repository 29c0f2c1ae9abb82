name: practice-mastery
question: Can one recurrent policy, from random weights and pixels, finish the game from power-on?
hypothesis: Frozen, it reaches the hall of fame in 18 of 20 attempts or more, on every seed.
would_change_mind: One seed falls short of that, or chance, rote or the blind control does as well.
game: practice
agent:
  kind: imitation
  archive: {cells: pixels, share: 0.4}
  epochs: 2
  gamma: 0.96
  forget: 0.1
  entropy: 0.005
  entropy_floor: 0.1
  spread: 0.004
  carry_on: 0.8
  rehearsal: 0.03
  imitation: 0.2
  temperature: 0.5
card:
  description: An archive of screens explores. A recurrent policy imitates the routes that it found,
    then practises each skill backward by PPO, paid for milestones alone.
  history: None. Every route and every restore comes from the run's own play.
  memory: The GRU's state, cleared at the start of each episode and each attempt, and at random in
    training. Exams are sat without the archive.
sees: [pixels, recent_actions]
assistance: [restores]
budget: {actions: 400_000}
seeds: [1, 2, 3]
exams: {every: 100_000, attempts: 10, pass: 8}
checkpoints: {every: 100_000}
success: {claims: [composition], milestone: hall_of_fame, skills: 13}
