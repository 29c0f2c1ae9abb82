name: practice-evolution
question: Which selection and which mutation take a bred network furthest from power-on?
hypothesis: Frontier selection gets further than uniform, whatever the mutation.
would_change_mind: Uniform selection discovers as many milestones on as many seeds.
game: practice
agent: {kind: evolution, life: 100}
card:
  description: A recurrent network of 32 units that sees the brightness of each tile and its last button.
  history: Each child is a mutated copy of one elite. The founders have random weights.
  memory: The network's state, cleared at the start of each life and each attempt.
  limitations: Every life starts at the same power-on, so a champion may lean on the game's luck.
sees: [pixels, recent_actions]
assistance: [shaped_reward]
# Not novelty: it wanes as the run goes on, so the first elites would never be beaten.
reward: {milestone: 1, event: 1, tile: 0.05}
budget: {actions: 60_000}
seeds: [1, 2, 3]
exams: {every: 30_000}
variants:
  uniform-broad: {agent: {selection: uniform, mutation: broad}}
  uniform-gentle: {agent: {selection: uniform, mutation: gentle}}
  uniform-multiscale: {agent: {selection: uniform, mutation: multiscale}}
  frontier-broad: {agent: {selection: frontier, mutation: broad}}
  frontier-gentle: {agent: {selection: frontier, mutation: gentle}}
  frontier-multiscale: {agent: {selection: frontier, mutation: multiscale}}
