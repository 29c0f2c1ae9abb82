name: practice-script
question: Does this list of buttons win the practice quest from power-on?
game: practice
agent: {kind: script, file: route.txt}
sees: []
assistance: [scripted]
budget: {actions: 10_000}
success: {milestone: hall_of_fame}
