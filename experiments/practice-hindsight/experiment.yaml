name: practice-hindsight
question: Does a policy learn to use its own future screens as goals, and keep its skills without one?
hypothesis: The true goal predicts its buttons better than a blank one, and it keeps the way out of
  the house.
would_change_mind: The goal's advantage stays near zero, or it does no better than chance.
game: practice
agent:
  kind: hindsight
  rollout: 16
  epochs: 2
  episode: 72
  forget: 0.1
  learning_rate: 2e-3
  entropy: 0.05
  entropy_floor: 0.5
card:
  description: Recurrent PPO from random weights, whose network also learns to reach screens that
    its own actions led to. It plays and sits exams with a blank goal.
  history: None. Every episode starts at power-on.
  memory: The GRU's state, cleared at the start of each episode and each attempt, and at random in
    training.
sees: [pixels, recent_actions]
assistance: [shaped_reward]
reward: {milestone: 1, event: 1, tile: 0.01, novelty: 0.05}
budget: {actions: 60_000}
exams: {every: 25_000, attempts: 10, pass: 8}
success: {claims: [retention], skills: 2}
