version: 1
extends: pokemon-red
name: pokemon-blue
title: Pokémon Blue
rom: # English, first revision
  title: POKEMON BLUE
  bytes: 1_048_576
  sha256: 2a951313c2640e8c2cb21f25d1db019ae6245d9c7121f754fa61afd7bee6452d
  variable: POKEMON_BLUE_ROM
