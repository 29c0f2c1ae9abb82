# Needs your own ROM: pass --rom FILE, or set POKEMON_RED_ROM.
# These settings have not been tried on the real game.
name: red-archive
question: How far into Pokémon Red does returning and exploring at random get?
hypothesis: It delivers the parcel, and its explorer alone retains nothing.
would_change_mind: It does not get through the opening dialogue.
game: pokemon-red
agent: {kind: archive, lanes: 4, explore: 128, repeat: 0.6}
sees: []
assistance: [restores, memory_cells]
budget: {actions: 5_000_000, disk: 2 GB}
exams: {every: 1_000_000}
checkpoints: {every: 100_000}
success: {milestone: pokedex}
