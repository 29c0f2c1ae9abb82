# A training loop of your own that needs no torch. Start it with `python train.py`.
name: cartpole-cem
question: Can the cross-entropy method learn a linear policy that holds the pole?
hypothesis: The frozen policy beats chance and its own first weights.
game: {gymnasium: CartPole-v1}
agent: {kind: external, population: 20, elites: 4}
budget: {actions: 30_000}
