CartPole-v1: {low: 22, high: 500}
