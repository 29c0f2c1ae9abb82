name: practice-recovery
question: Does a policy that pays for being stuck learn to get itself out, and keep its skills?
hypothesis: It wastes fewer actions as it trains, and keeps the way out of the house.
would_change_mind: Its share of wasted actions does not fall, or it does no better than chance.
game: practice
agent:
  kind: recovery
  rollout: 16
  epochs: 2
  episode: 72
  forget: 0.1
  learning_rate: 2e-3
  entropy: 0.05
  entropy_floor: 0.5
card:
  description: Recurrent PPO from random weights. Loops and ineffective presses, seen in pixels,
    cost reward, and its own escape earns part of that back.
  history: None. Every episode starts at power-on.
  memory: The GRU's state, cleared at the start of each episode and each attempt, and at random in
    training.
sees: [pixels, recent_actions]
assistance: [shaped_reward]
reward: {milestone: 1, event: 1, tile: 0.01, novelty: 0.05}
budget: {actions: 60_000}
exams: {every: 25_000, attempts: 10, pass: 8}
success: {claims: [retention], skills: 2}
