name: cartpole
question: Does it learn to hold the pole?
game: {gymnasium: CartPole-v1}
agent: {kind: external}
budget: {actions: 1_000_000}
