version: 1
name: scout
question: Does a live agent's run still open?
game: own-profile.yaml
agent: {kind: live, module: scout, model: none}
sees: [pixels, position]
assistance: [restores]
budget: {actions: 32}
exams: {attempts: 1, shorten: 50}
