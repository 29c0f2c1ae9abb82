version: 1
name: pole
question: Does the run of a user's own loop still open?
game: {gymnasium: CartPole-v1}
agent: {kind: external, learning_rate: 1e-2}
success: {return: 12}
budget: {actions: 400}
seeds: [1, 2]
exams: {every: 200, attempts: 2, share: 0.9}
checkpoints: {every: 100}
