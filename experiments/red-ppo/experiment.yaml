# Needs your own ROM: pass --rom FILE, or set POKEMON_RED_ROM.
# These settings have not been tried on the real game.
name: red-ppo
question: Can a recurrent policy learn the opening of Pokémon Red from pixels alone?
hypothesis: It keeps the way out of the house, and joins it to the title screen.
would_change_mind: No skill beats chance in the final sitting.
game: pokemon-red
agent:
  kind: ppo
  rollout: 128
  minibatches: 4
  episode: 4096
  learning_rate: 3e-4
  gamma: 0.997
  gae_lambda: 0.95
  channels: 32
  hidden: 256
  memory: 128
  spread: 0.008
  temperature: 0.5
sees: [pixels, recent_actions]
assistance: [shaped_reward]
reward: {milestone: 1, event: 0.5, map: 0.5, tile: 0.02}
budget: {actions: 8_000_000, disk: 2 GB}
exams: {every: 500_000}
checkpoints: {every: 100_000}
success: {claims: [retention]}
