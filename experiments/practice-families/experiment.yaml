# Each family has the settings of its own template. `mastery` is imitation after an archive of screens.
name: practice-families
question: For the same work, which family of learner keeps the most of the practice quest?
hypothesis: Those that practise their own discoveries keep the most. The archive finds the most.
would_change_mind: Plain PPO keeps as much as the curriculum and imitation.
game: practice
agent: {kind: random}
sees: [pixels, recent_actions]
budget: {work: 80_000}
seeds: [1, 2, 3]
exams: {every: 40_000}
checkpoints: {every: 40_000}
variants:
  random: {}
  archive:
    agent: {kind: archive, cells: pixels}
    assistance: [restores]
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
  evolution:
    agent: {kind: evolution, life: 100}
    assistance: [shaped_reward]
    reward: {milestone: 1, event: 1, tile: 0.05}
  curiosity:
    agent: {<<: *ppo, kind: curiosity}
  recovery:
    agent: {<<: *ppo, kind: recovery}
    assistance: [shaped_reward]
    reward: *shaped
  hindsight:
    agent: {<<: *ppo, kind: hindsight}
    assistance: [shaped_reward]
    reward: *shaped
  curriculum:
    agent: {<<: *ppo, kind: curriculum, frontier: 0.4}
    assistance: [shaped_reward, restores]
    reward: *shaped
  imitation:
    agent: {<<: *ppo, kind: imitation, frontier: 0.4}
    assistance: [shaped_reward, restores]
    reward: *shaped
  mastery:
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
    assistance: [restores]
