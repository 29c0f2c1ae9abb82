name: cartpole
question: Which of A2C, DQN and PPO does best on CartPole-v1 after 100,000 steps?
game: {gymnasium: CartPole-v1}
agent: {kind: external}
budget: {actions: 100_000}
exams: {share: 0}   # no sittings during training
seeds: [1, 2, 3, 4, 5]
variants: {a2c: {}, dqn: {}, ppo: {}}
