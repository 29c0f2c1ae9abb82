# The four leaders of practice-families, and the learner of practice-mastery, on eight new seeds.
name: practice-leaders
question: For the same work, can the leading families of learner be told apart?
hypothesis: DAgger keeps the most of the practice quest, and imitation keeps more than plain PPO.
would_change_mind: Eight seeds do not tell either of them from PPO.
game: practice
agent: {kind: random}
sees: [pixels, recent_actions]
budget: {work: 80_000}
seeds: [31, 32, 33, 34, 35, 36, 37, 38]
exams: {every: 100_000}
checkpoints: {every: 40_000}
variants:
  ppo:
    agent: &ppo
      kind: ppo
      rollout: 16
      epochs: 2
      episode: 72
      forget: 0.1
      learning_rate: 2e-3
      entropy: 0.05
      entropy_floor: 0.5
    assistance: [shaped_reward]
    reward: &shaped {milestone: 1, event: 1, tile: 0.01, novelty: 0.05}
  recovery:
    agent: {<<: *ppo, kind: recovery}
    assistance: [shaped_reward]
    reward: *shaped
  hindsight:
    agent: {<<: *ppo, kind: hindsight}
    assistance: [shaped_reward]
    reward: *shaped
  imitation:
    agent: {<<: *ppo, kind: imitation, frontier: 0.4}
    assistance: [shaped_reward, restores]
    reward: *shaped
  dagger:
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
    assistance: [restores, memory_cells]
