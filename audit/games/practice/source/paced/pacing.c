/* What takes time in a paced game: text that prints, and lists that are stepped through. */
#include "game.h"

#define CURSOR '^'

/* Holding A or B prints three times as fast. A press made meanwhile is lost. */
void type_page(u8 *box, const char *text)
{
    u8 *line = box + 32 + 1, *to = line;
    char character;

    draw_box(box);
    for (; (character = *text); text++) {
        if (character == '\n')
            to = line += 64;
        else
            put_tile(to++, TILE(character));
        pause(is_held(A | B) ? 1 : 3);
    }
}

void read_page(u8 *box, const char *text)
{
    type_page(box, text);
    put_tile(box + 4 * 32 + 18, TILE('@'));
    wait_for_press(A | B);
}

/* Shows up to four lines in a box. Returns the one chosen with A, or NONE after one of `leave`. */
u8 choose_line(u8 *box, const char *lines, u8 choice, u8 leave)
{
    u8 *to = box + 32 + 3;
    u8 count = 1, button;

    draw_box(box);
    for (; *lines; lines++) {
        if (*lines == '\n')
            to = box + 32 * ++count + 3;
        else
            put_tile(to++, TILE(*lines));
    }
    for (;;) {
        u8 *cursor = box + 32 * (choice + 1) + 1;

        put_tile(cursor, TILE(CURSOR));
        pause(4);
        button = wait_for_press(UP | DOWN | A | leave);
        if (button & A)
            return choice;
        if (button & leave)
            return NONE;
        put_tile(cursor, TILE(' '));
        if (button & UP)
            choice = choice ? choice - 1 : count - 1;
        else if (++choice == count)
            choice = 0;
    }
}

/* B is no. */
u8 answers_yes(u8 *box)
{
    return choose_line(box, "YES\nNO", 0, B) == 0;
}
