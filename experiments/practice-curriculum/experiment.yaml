name: practice-curriculum
question: Does PPO get further when its episodes start on its own discoveries?
hypothesis: It keeps more skills than PPO from power-on does on the same budget.
would_change_mind: It keeps no more than practice-ppo.
game: practice
agent:
  kind: curriculum
  rollout: 16
  epochs: 2
  episode: 72
  forget: 0.1
  learning_rate: 2e-3
  entropy: 0.05
  entropy_floor: 0.5
  frontier: 0.4
card:
  description: Recurrent PPO from random weights. It explores from the end of its newest skill, and
    practises each skill backward from the target.
  history: None. Every restore is to a place that the run itself reached.
  memory: The GRU's state, cleared at the start of each episode and each attempt, and at random in
    training.
sees: [pixels, recent_actions]
assistance: [shaped_reward, restores]
reward: {milestone: 1, event: 1, tile: 0.01, novelty: 0.05}
budget: {actions: 60_000}
exams: {every: 25_000, attempts: 10, pass: 8}
success: {claims: [retention], skills: 2}
