name: cartpole-reinforce
question: Does plain REINFORCE learn to hold CartPole's pole for a whole episode?
game: {gymnasium: CartPole-v1}
agent: {kind: external, learning_rate: 1e-2, gamma: 0.99, episodes_per_update: 4}
success: {return: 475}
budget: {actions: 150_000}
exams: {every: 75_000}
checkpoints: {every: 5_000}
