name: practice-ppo
question: Can a recurrent policy learn the opening of the practice quest from pixels alone?
hypothesis: It keeps the first three skills after the title screen, and joins them.
would_change_mind: The final checkpoint does no better than chance, or only as well as rote.
game: practice
agent:
  kind: ppo
  rollout: 16
  epochs: 2
  episode: 72
  forget: 0.1
  learning_rate: 2e-3
  gamma: 0.97
  entropy: 0.05
  entropy_floor: 0.5
card:
  description: A small convolution, a dense layer and a GRU, trained by PPO from random weights.
  history: None. Every episode starts at power-on.
  memory: The GRU's state, cleared at the start of each episode and each attempt, and at random in
    training.
sees: [pixels, recent_actions]
assistance: [shaped_reward]
reward: {milestone: 1, event: 1, tile: 0.01, novelty: 0.05}
budget: {actions: 90_000}
exams: {every: 25_000, attempts: 10, pass: 8}
success: {claims: [retention, composition], skills: 3}
