# Glowmoss keeps its state where Red does, so it takes Red's memory fields.
version: 1
extends: pokemon-red
name: practice
title: Glowmoss (practice cartridge)
rom:
  title: PRACTICE 1
  bytes: 32_768
  sha256: 7bc1673bfb7f06afa5eacf392439420cd87bb3be337526e834d0dc5836b4cf7e
timing: {hold: 2, release: 2}
cell: {map: 1, x: 1, y: 1, text_box: 1, battle: 1, enemy_hp: 1, party_hp: 4, events: 1}

opening:
  buttons: ..................S
  reaches: started

tiers:
  bronze: {milestones: [met_postie]}
  silver: {milestones: [companion]}
  gold: {milestones: [badge]}
  champion: {milestones: [hall_of_fame]}

milestones:
  - key: started
    label: Started the game
    when: {started: 1}
  - key: downstairs
    label: Went downstairs
    after: [started]
    when: {map: 37}
  - key: outside
    label: Went outside
    after: [downstairs]
    when: {map: 0}
  - key: met_postie
    label: Met the wandering postie
    after: [outside]
    when: {events: {has: 57}}
  - key: lab
    label: Entered the lab
    after: [met_postie]
    when: {map: 40}
  - key: heard_tale
    label: Heard the keeper's tale
    after: [lab]
    when: {events: {has: 56}}
  - key: companion
    label: Chose a companion
    after: [heard_tale]
    when: {events: {has: 34}}
  - key: route
    label: Reached the route
    after: [companion]
    when: {map: 12}
  - key: first_win
    label: Won a battle
    after: [route]
    when: {events: {has: 35}}
  - key: hilltop
    label: Reached Hilltop
    after: [first_win]
    when: {map: 1}
  - key: rested
    label: Rested at the inn
    after: [hilltop]
    when: {events: {has: 104}}
  - key: tower
    label: Entered the warden's tower
    after: [rested]
    when: {map: 54}
  - key: badge
    label: Won the badge
    after: [tower]
    when: {badges: {has: 0}}
  - key: hall_of_fame
    label: Entered the hall of fame
    after: [badge]
    when: {hall_of_fame_count: {at_least: 1}}
