/* The state that a referee reads, at the addresses and in the encodings of the first-generation
 * profile. The linker keeps the program's own variables in C200..CEFF and the stack below E000.
 */
#ifndef STATE_H
#define STATE_H

#include "hardware.h"

#define BYTE(address) (*(u8 *)(address))
#define BYTES(address) ((u8 *)(address))

#define STARTED BYTE(0xD732)
#define MAP_ID BYTE(0xD35E)
#define PLAYER_X BYTE(0xD362)
#define PLAYER_Y BYTE(0xD361)
#define FACING BYTE(0xC109)
#define TEXT_BOX_OPEN BYTE(0xCFC4)
#define BADGES BYTE(0xD356)
#define EVENTS BYTES(0xD747)
#define BAG_SIZE BYTE(0xD31D)
#define BAG BYTES(0xD31E)
#define MONEY BYTES(0xD347)
#define DEX_OWNED BYTES(0xD2F7)
#define DEX_SEEN BYTES(0xD30A)
#define BATTLE BYTE(0xD057)
#define HALL_OF_FAME_COUNT BYTE(0xD5A2)

/* Health is 16 bits, big-endian. No creature has more than 99, so these name the low bytes. */
#define PARTY_SIZE BYTE(0xD163)
#define PARTY_LIST BYTES(0xD164)
#define OWN_SPECIES BYTE(0xD16B)
#define OWN_HP BYTE(0xD16B + 2)
#define OWN_LEVEL BYTE(0xD16B + 33)
#define OWN_MAX_HP BYTE(0xD16B + 35)
#define ENEMY_SPECIES BYTE(0xCFE5)
#define ENEMY_HP BYTE(0xCFE6 + 1)
#define ENEMY_LEVEL BYTE(0xCFF3)
#define ENEMY_MAX_HP BYTE(0xCFF4 + 1)

#define END_OF_LIST 0xFF
enum { FACING_DOWN = 0, FACING_UP = 4, FACING_LEFT = 8, FACING_RIGHT = 12 };
enum { NO_BATTLE = 0, WILD_BATTLE = 1, TRAINER_BATTLE = 2, BATTLE_LOST = 0xFF };

#endif
