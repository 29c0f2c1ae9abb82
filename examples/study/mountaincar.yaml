name: mountaincar
question: Which of A2C, DQN and PPO does best on MountainCar-v0 after 100,000 steps?
game: {gymnasium: MountainCar-v0}
agent: {kind: external}
budget: {actions: 100_000}
exams: {share: 0}   # no sittings during training
seeds: [1, 2, 3, 4, 5]
variants: {a2c: {}, dqn: {}, ppo: {}}
