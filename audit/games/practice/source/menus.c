/* The screens that are neither the map nor a battle. */
#include "game.h"

void show_title(void)
{
    enter_map(MAP_TITLE, 4, 4);
    draw_box(AT(0, 0));
    print(AT(2, 1), "A PRACTICE QUEST");
    print(AT(2, 3), "^ PRESS  START ^");
    show_window(WINDOW_BOX);
    wait_for_press(A | START);
}

static void print_money(u8 *to)
{
    u8 i;

    for (i = 0; i < 3; i++) {
        to = print_number(to, MONEY[i] >> 4);
        to = print_number(to, MONEY[i] & 15);
    }
}

void show_status(void)
{
    TEXT_BOX_OPEN = 1;
    draw_page(AT(0, 0), PARTY_SIZE ? "\nCOINS" : "NO COMPANION YET\nCOINS");
    if (PARTY_SIZE) {
        u8 *to = print(print(AT(1, 1), creatures[OWN_SPECIES - 1].name), " HP ");
        print_number(print(print_number(to, OWN_HP), "/"), OWN_MAX_HP);
    }
    print_money(AT(7, 3));
    if (BADGES)
        print(AT(15, 3), "^");
    show_window(WINDOW_BOX);
    wait_for_press(A | B | START);
    TEXT_BOX_OPEN = 0;
    show_window(WINDOW_HIDDEN);
}

/* Returns one of the three species, or NONE. */
u8 choose_companion(const u8 *species)
{
    u8 i;

    TEXT_BOX_OPEN = 1;
    clear_rows(AT(0, 0), 12);
    print(AT(2, 1), "^ THREE FRIENDS ^");
    for (i = 0; i < 3; i++) {
        const Creature *creature = creatures + (u8)(species[i] - 1);
        u8 column = 6 * i;

        draw_picture(AT(2, 4) + column, i, creature->picture);
        print(AT(2, 9) + column, creature->name);
    }
    draw_page(AT(0, 12), "WHO COMES ALONG?\nA: PICK  B: BACK");
    show_window(WINDOW_FULL);
    i = choose_of_three(AT(0, 5), 1);
    return i == NONE ? NONE : species[i];
}

void show_hall_of_fame(void)
{
    const Creature *own = creatures + (u8)(OWN_SPECIES - 1);

    TEXT_BOX_OPEN = 1;
    clear_rows(AT(0, 0), 12);
    print(AT(2, 1), "^ HALL OF FAME ^");
    print(AT(3, 4), "^            ^\n  ^        ^");
    if (PARTY_SIZE) {
        draw_picture(AT(8, 4), 0, own->picture);
        print(AT(7, 8), "______");
        print_number(print(print(AT(6, 10), own->name), "  L"), OWN_LEVEL);
    }
    draw_page(AT(0, 12), "THE VALLEY GLOWS.\n     THE END");
    show_window(WINDOW_FULL);
    wait_for_press(A | B | START);
}
