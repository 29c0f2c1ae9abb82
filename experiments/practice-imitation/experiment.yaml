name: practice-imitation
question: Does a policy keep more when it first copies its own shortened routes?
hypothesis: It keeps more skills than practice alone does on the same budget.
would_change_mind: It keeps no more than practice-curriculum.
game: practice
agent:
  kind: imitation
  rollout: 16
  epochs: 2
  episode: 72
  forget: 0.1
  learning_rate: 2e-3
  entropy: 0.05
  entropy_floor: 0.5
  frontier: 0.4
card:
  description: A recurrent policy from random weights. It copies each route that it discovers, then
    corrects itself by practising that skill backward.
  history: None. Every restore is to a place that the run itself reached.
  memory: The GRU's state, cleared at the start of each episode and each attempt, and at random in
    training.
sees: [pixels, recent_actions]
assistance: [shaped_reward, restores]
reward: {milestone: 1, event: 1, tile: 0.01, novelty: 0.05}
budget: {actions: 60_000}
exams: {every: 25_000, attempts: 10, pass: 8}
success: {claims: [retention], skills: 2}
