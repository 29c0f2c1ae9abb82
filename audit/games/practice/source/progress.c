/* Changes to the player's lasting state: events, party, bag and money. */
#include "game.h"

#define BAG_SLOTS 20

static const u8 masks[8] = {1, 2, 4, 8, 16, 32, 64, 128};

u8 has_event(u16 event)
{
    return EVENTS[event >> 3] & masks[event & 7];
}

void set_bit(u8 *bits, u16 number)
{
    bits[number >> 3] |= masks[number & 7];
}

/* The party has one place. */
void add_companion(u8 species)
{
    const Creature *creature = creatures + (u8)(species - 1);

    PARTY_LIST[0] = OWN_SPECIES = species;
    PARTY_LIST[1] = END_OF_LIST;
    OWN_LEVEL = creature->level;
    OWN_HP = OWN_MAX_HP = creature->hp;
    PARTY_SIZE = 1;
    set_bit(DEX_SEEN, species - 1);
    set_bit(DEX_OWNED, species - 1);
}

/* Returns the item's pair in the bag, or the end of the list. */
static u8 *find_item(u8 item)
{
    u8 *pair = BAG;

    while (*pair != item && *pair != END_OF_LIST)
        pair += 2;
    return pair;
}

void add_item(u8 item)
{
    u8 *pair = find_item(item);

    if (*pair == item) {
        if (pair[1] < 99)
            pair[1]++;
    } else if (BAG_SIZE < BAG_SLOTS) {
        pair[0] = item;
        pair[1] = 1;
        pair[2] = END_OF_LIST;
        BAG_SIZE++;
    }
}

void remove_item(u8 item)
{
    u8 *pair = find_item(item);

    if (*pair != item || --pair[1])
        return;
    for (; pair[2] != END_OF_LIST; pair += 2) {
        pair[0] = pair[2];
        pair[1] = pair[3];
    }
    pair[0] = END_OF_LIST;
    BAG_SIZE--;
}

static u8 next_decimal(u8 digits)
{
    if ((digits & 15) != 9)
        return digits + 1;
    return digits == 0x99 ? 0 : digits + 7;
}

/* Money is six decimal digits, two to a byte. It stops at 999,900. */
void add_money(u8 hundreds)
{
    for (; hundreds && (MONEY[0] != 0x99 || MONEY[1] != 0x99); hundreds--) {
        MONEY[1] = next_decimal(MONEY[1]);
        if (!MONEY[1])
            MONEY[0] = next_decimal(MONEY[0]);
    }
}
