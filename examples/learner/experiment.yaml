name: practice-q-table
question: Does a table of Q-values learn the way out of the practice quest's bedroom?
game: practice
agent: {kind: custom, class: "q_table:QTable", lanes: 2, episode: 100}
sees: [pixels]
assistance: [shaped_reward]
reward: {milestone: 1, tile: 0.02}
budget: {actions: 20_000}
