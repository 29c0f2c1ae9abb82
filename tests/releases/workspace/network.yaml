version: 1
name: network
question: Does a run with a policy file still open, and go on?
game: {gymnasium: CartPole-v1}
agent: {kind: external}
budget: {actions: 300}
seeds: [1, 2]
exams: {final_attempts: 3}
checkpoints: {every: 110}
