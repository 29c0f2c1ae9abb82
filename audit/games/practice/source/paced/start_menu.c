/* The menus that Start opens. They do nothing, lie three deep, and only B leaves the inner ones. */
#include "game.h"

#define BOX AT(0, 0)
#define TOPICS "FRIEND\nBAG\nDIARY\nOPTIONS"

static const char *const entries[] = {"HEALTH\nMOVES\nMOOD", "POCKET\nPOUCH\nLINING",
                                      "TODAY\nYESTERDAY\nLONG AGO", "TEXT\nSOUND\nFRAME"};

void show_start_menu(void)
{
    static u8 topic; /* the cursor is remembered */
    u8 chosen;

    TEXT_BOX_OPEN = 1;
    draw_box(BOX);
    show_window(WINDOW_BOX);
    while ((chosen = choose_line(BOX, TOPICS, topic, B | START)) != NONE) {
        topic = chosen;
        while (choose_line(BOX, entries[topic], 0, B) != NONE)
            while (choose_line(BOX, "LOOK\nSORT\nTIDY", 0, B) != NONE)
                read_page(BOX, "ALL IS AS IT\nSHOULD BE.");
    }
    TEXT_BOX_OPEN = 0;
    show_window(WINDOW_HIDDEN);
}
