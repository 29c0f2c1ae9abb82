# Glowmoss at Red's pace and with its difficulties. It keeps Red's timing, cells and defeats.
version: 1
extends: pokemon-red
name: practice-hard
title: Glowmoss (hard layout)
rom:
  title: PRACTICE 3
  bytes: 32_768
  sha256: 245aa39b180bb95c2b3c042940c9618bdadf34501b30e6577e2d442f831d5dfc

opening:
  buttons: >
    AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA
    AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA
  reaches: started

tiers:
  bronze: {milestones: [beat_rival]}
  silver: {milestones: [delivered]}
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
  - key: lab
    label: Was led to the workshop
    after: [outside]
    when: {map: 40}
  - key: heard_tale
    label: Heard the keeper's tale
    after: [lab]
    when: {events: {has: 56}}
  - key: companion
    label: Chose a companion
    after: [heard_tale]
    when: {events: {has: 34}}
  - key: beat_rival
    label: Beat the neighbour
    after: [companion]
    when: {events: {has: 35}}
  - key: route
    label: Reached the route
    after: [beat_rival]
    when: {map: 12}
  - key: hilltop
    label: Reached Hilltop
    after: [route]
    when: {map: 1}
  - key: parcel
    label: Was given the parcel
    after: [hilltop]
    when: {events: {has: 57}}
  - key: delivered
    label: Delivered the parcel
    after: [parcel]
    when: {events: {has: 37}}
  - key: wood
    label: Reached the wood
    after: [delivered]
    when: {map: 51}
  - key: summit
    label: Reached the summit
    after: [wood]
    when: {map: 2}
  - key: rested
    label: Rested at the inn
    after: [summit]
    when: {events: {has: 104}}
  - key: badge
    label: Won the badge
    after: [rested]
    when: {badges: {has: 0}}
  - key: hall_of_fame
    label: Entered the hall of fame
    after: [badge]
    when: {hall_of_fame_count: {at_least: 1}}
