/* Drawing in the window, which holds everything but the map: text, boxes, pictures and menus. */
#include "game.h"

#define MENU_SPACING 6

u8 window_top, camera_x, camera_y;
volatile u8 view_changed;

void start_display(void)
{
    u8 i;

    for (i = 0; i < 8; i++) {
        copy_picture(sprite_tiles + i * 256, SPRITE_TILES + i * 256);
        copy_picture(background_tiles + i * 256, LOW_TILES + i * 256);
        copy_picture(background_tiles + 2048 + i * 256, HIGH_TILES + i * 256);
    }
    copy_sprites();
    BACKGROUND_PALETTE = 0xE4;
    SPRITE_PALETTE = 0xE0;
    WINDOW_X = 7;
    WINDOW_Y = window_top = WINDOW_HIDDEN;
    LCD_CONTROL = LCD_ON;
    INTERRUPT_FLAGS = 0;
    INTERRUPT_ENABLE = 1;
    __asm__("ei");
}

void show_window(u8 top)
{
    if (top == window_top)
        return;
    window_top = top;
    draw_people();
}

void clear_rows(u8 *to, u8 count)
{
    for (; count; count--, to += 32)
        fill_row(to, TILE(' '));
}

/* Prints up to the end of the text, going down two rows at a newline. Returns where it ended. */
u8 *print(u8 *to, const char *text)
{
    u8 *line = to;
    char character;

    while ((character = *text++)) {
        if (character == '\n')
            to = line += 64;
        else
            put_tile(to++, TILE(character));
    }
    return to;
}

/* Prints a number below 100. */
u8 *print_number(u8 *to, u8 number)
{
    u8 tens = 0;

    for (; number >= 10; number -= 10)
        tens++;
    if (tens)
        put_tile(to++, TILE('0') + tens);
    put_tile(to++, TILE('0') + number);
    return to;
}

/* Draws 32x32 pixels. Video memory has room for three such pictures, in slots 0 to 2. */
void draw_picture(u8 *to, u8 slot, const u8 *picture)
{
    u8 tile = FIRST_PICTURE_TILE + slot * 16;
    u8 row;

    copy_picture(picture, LOW_TILES + tile * 16);
    for (row = 0; row < 4; row++, to += 28) {
        put_tile(to++, tile++);
        put_tile(to++, tile++);
        put_tile(to++, tile++);
        put_tile(to++, tile++);
    }
}

static void draw_box_row(u8 *to, const char *parts)
{
    fill_row(to, TILE(parts[1]));
    put_tile(to, TILE(parts[0]));
    put_tile(to + 19, TILE(parts[2]));
}

/* Draws an empty box, as wide as the screen and six rows high. */
void draw_box(u8 *to)
{
    u8 row;

    draw_box_row(to, "#$%");
    for (row = 0; row < 4; row++)
        draw_box_row(to += 32, "+ &");
    draw_box_row(to + 32, "*)(");
}

/* Draws a box with two lines of text and the mark that asks for a press. */
void draw_page(u8 *box, const char *text)
{
    draw_box(box);
    print(box + 32 + 1, text);
    put_tile(box + 4 * 32 + 18, TILE('@'));
}

/* Moves a cursor along three columns, from the middle. Returns the one chosen, or NONE after B. */
u8 choose_of_three(u8 *to, u8 may_cancel)
{
    static const u8 blank[4] = {TILE(' '), TILE(' '), TILE(' '), TILE(' ')};
    u8 choice = 1;

    for (;;) {
        u8 *cursor = to + (u8)(choice * MENU_SPACING);
        u8 button;

        put_cell(cell_tiles + 4 * CELL_CURSOR, cursor);
        button = wait_for_press(may_cancel ? LEFT | RIGHT | A | B : LEFT | RIGHT | A);
        if (button & A)
            return choice;
        if (button & B)
            return NONE;
        put_cell(blank, cursor);
        if ((button & LEFT) && choice > 0)
            choice--;
        if ((button & RIGHT) && choice < 2)
            choice++;
    }
}
