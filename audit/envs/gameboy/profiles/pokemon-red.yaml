version: 1
name: pokemon-red
title: Pokémon Red
rom: # English, first revision
  title: POKEMON RED
  bytes: 1_048_576
  sha256: 5ca7ba01642a3b27b0cc0b5349b52792795b62d3ed977e98a09390659af96b7b
  variable: POKEMON_RED_ROM
emulator: {cgb: false, sound: false}
timing: {hold: 8, release: 16}

memory:
  started: {at: 0xD732, bit: 0}
  map: {at: 0xD35E}
  x: {at: 0xD362}
  y: {at: 0xD361}
  facing: {at: 0xC109} # 0 down, 4 up, 8 left, 12 right
  text_box: {at: 0xCFC4, bit: 0}
  party_size: {at: 0xD163}
  party_species: {kind: list, at: 0xD164, count_at: 0xD163, capacity: 6}
  party_hp: {kind: list, at: 0xD16C, bytes: 2, stride: 44, count_at: 0xD163, capacity: 6}
  party_levels: {kind: list, at: 0xD18C, stride: 44, count_at: 0xD163, capacity: 6}
  party_max_hp: {kind: list, at: 0xD18D, bytes: 2, stride: 44, count_at: 0xD163, capacity: 6}
  badges: {kind: flags, at: 0xD356}
  events: {kind: flags, at: 0xD747, bytes: 320}
  items: {kind: list, at: 0xD31E, stride: 2, count_at: 0xD31D, capacity: 20}
  money: {at: 0xD347, bytes: 3, encoding: bcd}
  dex_owned: {kind: flags, at: 0xD2F7, bytes: 19}
  dex_seen: {kind: flags, at: 0xD30A, bytes: 19}
  battle: {at: 0xD057} # 0 none, 1 wild, 2 trainer, 255 just lost
  enemy_species: {at: 0xCFE5}
  enemy_hp: {at: 0xCFE6, bytes: 2}
  enemy_level: {at: 0xCFF3}
  enemy_max_hp: {at: 0xCFF4, bytes: 2}
  hall_of_fame_count: {at: 0xD5A2}
ready: started
cell: {map: 1, x: 1, y: 1, text_box: 1, battle: 1, enemy_hp: 4, party_hp: 8, events: 1}
lost: {battle: 255}

opening:
  buttons: >
    BADADDDBASADAAAASASBABAADASAASAAABBSAAAAAAAAAAABDDAADASAAASAAAAAABBABDDAAAAA
    SDAASSDAAAADASABSASBASADABAAASABABASABDAAASAAABBAAAADBAADAAAADADDASADAABBSAA
    ........
  reaches: started
  then: right

tiers:
  bronze:
    count: 1
    milestones: &badges
      [boulder_badge, cascade_badge, thunder_badge, rainbow_badge,
       soul_badge, marsh_badge, volcano_badge, earth_badge]
  silver: {count: 4, milestones: *badges}
  gold: {count: 8, milestones: *badges}
  champion: {milestones: [lorelei, bruno, agatha, lance]}

milestones:
  - key: started
    label: Started the game
    when: {started: 1}
  - key: downstairs
    label: Came downstairs
    after: [started]
    when: {map: 37}
  - key: outside
    label: Left the house
    after: [downstairs]
    when: {map: 0}
  - key: lab
    label: Entered the lab
    after: [outside]
    when: {map: 40}
  - key: followed_oak
    label: Followed Oak into the lab
    after: [lab]
    when: {events: {has: 0}}
  - key: starter
    label: Chose a starter
    after: [followed_oak]
    when: {events: {has: 34}}
  - key: rival
    label: Battled the rival
    after: [starter]
    when: {events: {has: 35}}
  - key: route_1
    label: Reached Route 1
    after: [rival]
    when: {map: 12}
  - key: viridian_city
    label: Reached Viridian City
    after: [route_1]
    when: {map: 1}
  - key: viridian_mart
    label: Entered the Viridian Mart
    after: [viridian_city]
    when: {map: 42}
  - key: parcel
    label: Got Oak's parcel
    after: [viridian_mart]
    when: {events: {has: 57}}
  - key: parcel_delivered
    label: Delivered the parcel
    after: [parcel]
    when: {events: {has: 56}}
  - key: pokedex
    label: Got the Pokédex
    after: [parcel]
    when: {events: {has: 37}}
  - key: route_2
    label: Reached Route 2
    after: [pokedex]
    when: {map: 13}
  - key: forest_south_gate
    label: Entered the forest's south gate
    after: [route_2]
    when: {map: 50}
  - key: viridian_forest
    label: Entered Viridian Forest
    after: [forest_south_gate]
    when: {map: 51}
  - key: forest_north_gate
    label: Crossed the forest
    after: [viridian_forest]
    when: {map: 47}
  - key: pewter_city
    label: Reached Pewter City
    after: [forest_north_gate]
    when: {map: 2}
  - key: pewter_gym
    label: Entered the Pewter Gym
    after: [pewter_city]
    when: {map: 54}
  - key: brock
    label: Beat Brock
    after: [pewter_gym]
    when: {events: {has: 119}}
  - key: boulder_badge
    label: Won the Boulder Badge
    after: [brock]
    when: {badges: {has: 0}}
  # From here on, no recorded game has tested the milestones. Towns and badges come in many
  # orders, so `after` names only what no way through the game avoids.
  - key: mt_moon
    label: Entered Mt. Moon
    after: [boulder_badge]
    when: {map: 59}
  - key: mt_moon_fossils
    label: Reached the fossils
    after: [mt_moon]
    when: {events: {has: 1401}}
  - key: cerulean_city
    label: Reached Cerulean City
    after: [mt_moon]
    when: {map: 3}
  - key: cascade_badge
    label: Won the Cascade Badge
    after: [cerulean_city]
    when: {badges: {has: 1}}
  - key: cerulean_rival
    label: Beat the rival in Cerulean
    after: [cerulean_city]
    when: {events: {has: 152}}
  - key: bill
    label: Met Bill
    after: [cerulean_city]
    when: {events: {has: 1360}}
  - key: ss_ticket
    label: Got the S.S. Ticket
    after: [cerulean_city]
    when: {events: {has: 1372}}
  - key: vermilion_city
    label: Reached Vermilion City
    after: [cerulean_city]
    when: {map: 5}
  - key: ss_anne
    label: Boarded the S.S. Anne
    after: [vermilion_city]
    when: {map: 95}
  - key: cut
    label: Got Cut
    after: [ss_anne]
    when: {events: {has: 1504}}
  - key: thunder_badge
    label: Won the Thunder Badge
    after: [vermilion_city]
    when: {badges: {has: 2}}
  - key: rock_tunnel
    label: Entered Rock Tunnel
    after: [cerulean_city]
    when: {map: 82}
  - key: lavender_town
    label: Reached Lavender Town
    after: [cerulean_city]
    when: {map: 4}
  - key: celadon_city
    label: Reached Celadon City
    after: [cerulean_city]
    when: {map: 6}
  - key: rainbow_badge
    label: Won the Rainbow Badge
    after: [celadon_city]
    when: {badges: {has: 3}}
  - key: rocket_hideout
    label: Entered the Rocket hideout
    after: [celadon_city]
    when: {map: 199}
  - key: lift_key
    label: Got the Lift Key
    after: [rocket_hideout]
    when: {items: {has: 74}}
  - key: hideout_giovanni
    label: Beat Giovanni in the hideout
    after: [rocket_hideout]
    when: {events: {has: 1703}}
  - key: silph_scope
    label: Got the Silph Scope
    after: [rocket_hideout]
    when: {items: {has: 72}}
  - key: pokemon_tower
    label: Entered Pokémon Tower
    after: [lavender_town]
    when: {map: 142}
  - key: marowak
    label: Calmed the ghost
    after: [pokemon_tower]
    when: {events: {has: 271}}
  - key: mr_fuji
    label: Rescued Mr. Fuji
    after: [pokemon_tower]
    when: {events: {has: 1231}}
  - key: poke_flute
    label: Got the Poké Flute
    after: [pokemon_tower]
    when: {events: {has: 296}}
  - key: saffron_city
    label: Reached Saffron City
    after: [cerulean_city]
    when: {map: 10}
  - key: silph_co
    label: Entered Silph Co.
    after: [saffron_city]
    when: {map: 181}
  - key: card_key
    label: Got the Card Key
    after: [silph_co]
    when: {items: {has: 48}}
  - key: silph_giovanni
    label: Beat Giovanni at Silph Co.
    after: [silph_co]
    when: {events: {has: 1935}}
  - key: marsh_badge
    label: Won the Marsh Badge
    after: [saffron_city]
    when: {badges: {has: 5}}
  - key: fuchsia_city
    label: Reached Fuchsia City
    after: [cerulean_city]
    when: {map: 7}
  - key: soul_badge
    label: Won the Soul Badge
    after: [fuchsia_city]
    when: {badges: {has: 4}}
  - key: safari_zone
    label: Entered the Safari Zone
    after: [fuchsia_city]
    when: {map: 220}
  - key: gold_teeth
    label: Found the Gold Teeth
    after: [safari_zone]
    when: {items: {has: 64}}
  - key: surf
    label: Got Surf
    after: [safari_zone]
    when: {events: {has: 2176}}
  - key: strength
    label: Got Strength
    after: [fuchsia_city]
    when: {events: {has: 568}}
  - key: cinnabar_island
    label: Reached Cinnabar Island
    after: [soul_badge]
    when: {map: 8}
  - key: secret_key
    label: Got the Secret Key
    after: [cinnabar_island]
    when: {items: {has: 43}}
  - key: volcano_badge
    label: Won the Volcano Badge
    after: [cinnabar_island]
    when: {badges: {has: 6}}
  - key: earth_badge
    label: Won the Earth Badge
    after: [volcano_badge]
    when: {badges: {has: 7}}
  - key: route_23
    label: Reached Route 23
    after: [boulder_badge]
    when: {map: 34}
  - key: victory_road
    label: Entered Victory Road
    after: [route_23]
    when: {map: 108}
  - key: indigo_plateau
    label: Reached the Indigo Plateau
    after: [victory_road]
    when: {map: 9}
  - key: lorelei
    label: Beat Lorelei
    after: [indigo_plateau]
    when: {events: {has: 2273}}
  - key: bruno
    label: Beat Bruno
    after: [lorelei]
    when: {events: {has: 2281}}
  - key: agatha
    label: Beat Agatha
    after: [bruno]
    when: {events: {has: 2289}}
  - key: lance
    label: Beat Lance
    after: [agatha]
    when: {events: {has: 2302}}
  - key: champion
    label: Beat the Champion
    after: [lance]
    when: {events: {has: 2305}}
  - key: hall_of_fame
    label: Entered the Hall of Fame
    after: [champion]
    when: {map: 118}
