name: pendulum
question: Does it learn to swing the pendulum up?
game: {gymnasium: Pendulum-v1}
agent: {kind: external}
budget: {actions: 1_000_000}
