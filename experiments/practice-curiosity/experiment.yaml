name: practice-curiosity
question: How far does a policy get when it is paid for new sights alone?
hypothesis: It leaves the house, and keeps the way out, with nothing from game memory.
would_change_mind: The final checkpoint does no better than chance on the way downstairs.
game: practice
agent:
  kind: curiosity
  rollout: 16
  epochs: 2
  episode: 72
  forget: 0.1
  learning_rate: 2e-3
  entropy: 0.05
  entropy_floor: 0.5
card:
  description: Recurrent PPO from random weights, paid for regions of the screen that are new to
    the episode and rare in the run.
  history: None. Every episode starts at power-on.
  memory: The GRU's state, cleared at the start of each episode and each attempt, and at random in
    training.
sees: [pixels, recent_actions]
budget: {actions: 60_000}
exams: {every: 25_000, attempts: 10, pass: 8}
success: {claims: [retention], skills: 2}
