version: 1
extends: practice
name: first-steps
title: The first steps of Glowmoss
milestones:
  - {key: started, label: Started the game, when: {started: 1}}
  - {key: downstairs, label: Went downstairs, after: [started], when: {map: 37}}
tiers:
  bronze: {milestones: [started]}
