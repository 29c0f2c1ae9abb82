version: 1
name: families
question: Does each family's checkpoint still open?
game: practice
agent: {kind: random}
budget: {actions: 96}
exams: {attempts: 1, shorten: 50}
variants:
  random: {}
  script:
    agent: {kind: script, file: buttons.txt}
    assistance: [scripted]
  archive:
    agent: {kind: archive, explore: 16}
    assistance: [restores, memory_cells]
  evolution:
    agent: {kind: evolution, life: 16, founders: 2, hidden: 2}
  ppo:
    agent: &ppo {kind: ppo, lanes: 1, rollout: 16, epochs: 1, channels: 1, hidden: 2, memory: 2}
    assistance: [shaped_reward]
    checkpoints: {every: 32, keep: 2}
  curiosity:
    agent: {<<: *ppo, kind: curiosity, slots: 1024}
  recovery:
    agent: {<<: *ppo, kind: recovery, window: 12}
  hindsight:
    agent: {<<: *ppo, kind: hindsight, lessons: 4}
  curriculum:
    agent: {<<: *ppo, kind: curriculum}
    assistance: [restores]
  imitation:
    agent: {<<: *ppo, kind: imitation, distil: 1, archive: {cells: pixels, explore: 16}}
    assistance: [restores]
  dagger:
    agent: {<<: *ppo, kind: dagger, archive: {explore: 16}}
    assistance: [restores, memory_cells]
  custom:
    agent: {kind: custom, class: "counter:Counter"}
