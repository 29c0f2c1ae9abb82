name: practice-sb3
question: Does Stable-Baselines3's PPO learn the way out of the practice quest's bedroom?
game: practice
agent: {kind: external}
sees: [pixels]
assistance: [shaped_reward]
reward: {milestone: 1, tile: 0.02}
budget: {actions: 30_000}
