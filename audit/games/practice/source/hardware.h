/* The Game Boy's registers and video memory. */
#ifndef HARDWARE_H
#define HARDWARE_H

typedef unsigned char u8;
typedef unsigned int u16;

__sfr __at(0x00) JOYPAD;
__sfr __at(0x0F) INTERRUPT_FLAGS;
__sfr __at(0x40) LCD_CONTROL;
__sfr __at(0x42) SCROLL_Y;
__sfr __at(0x43) SCROLL_X;
__sfr __at(0x47) BACKGROUND_PALETTE;
__sfr __at(0x48) SPRITE_PALETTE;
__sfr __at(0x4A) WINDOW_Y;
__sfr __at(0x4B) WINDOW_X;
__sfr __at(0xFF) INTERRUPT_ENABLE;

#define SPRITE_TILES ((u8 *)0x8000)
#define BACKGROUND_MAP ((u8 *)0x9800)
#define WINDOW_MAP ((u8 *)0x9C00)
#define SPRITES ((u8 *)0xC000) /* in work RAM; copy_sprites sends it to the display */

/* Background tiles 0 to 127 are at 9000, and 128 to 255 at 8800. */
#define LOW_TILES ((u8 *)0x9000)
#define HIGH_TILES ((u8 *)0x8800)

/* Display, window (at 9C00), sprites (8x16) and background on. */
#define LCD_ON 0xE7

enum { RIGHT = 1, LEFT = 2, UP = 4, DOWN = 8, A = 16, B = 32, SELECT = 64, START = 128 };
#define DIRECTIONS (RIGHT | LEFT | UP | DOWN)

#endif
