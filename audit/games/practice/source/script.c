/* The interpreter of a layout's scripts. An instruction is an opcode and its operand bytes. */
#include "game.h"

#define WORD(bytes) (*(const u16 *)(bytes))

static void say(const char *page)
{
    TEXT_BOX_OPEN = 1;
#ifdef PACED
    draw_box(AT(0, 0));
    show_window(WINDOW_BOX);
    read_page(AT(0, 0), page);
#else
    draw_page(AT(0, 0), page);
    show_window(WINDOW_BOX);
    wait_for_press(A | B);
#endif
}

/* Returns the next instruction, or 0 where the script ends. */
static const u8 *execute(const u8 *code)
{
    u8 opcode = *code++;
    u8 species;

    switch (opcode) {
    case OP_SAY:
        say(pages[WORD(code)]);
        return code + 2;
    case OP_SET:
        set_bit(EVENTS, WORD(code));
        return code + 2;
    case OP_IF:
        return has_event(WORD(code)) ? scripts[code[2]] : code + 3;
    case OP_UNLESS:
        return has_event(WORD(code)) ? code + 3 : scripts[code[2]];
#ifdef PACED
    case OP_ASK:
        return answers_yes(AT(0, 0)) ? code + 1 : scripts[*code];
    case OP_WAIT:
        TEXT_BOX_OPEN = 0;
        show_window(WINDOW_HIDDEN);
        pause(*code);
        return code + 1;
#endif
    case OP_WARP:
#ifdef PACED
        /* The screen fades, and the map's number changes an action before the position does. */
        BACKGROUND_PALETTE = SPRITE_PALETTE = 0xFF;
        MAP_ID = maps[code[0]].id;
        pause(30);
        enter_map(code[0], code[1], code[2]);
        draw_people();
        pause(6);
        BACKGROUND_PALETTE = 0xE4;
        SPRITE_PALETTE = 0xE0;
#else
        enter_map(code[0], code[1], code[2]);
#endif
        return code + 3;
    case OP_GIVE:
        add_item(*code);
        return code + 1;
    case OP_TAKE:
        remove_item(*code);
        return code + 1;
    case OP_PAY:
        add_money(*code);
        return code + 1;
    case OP_BADGE:
        set_bit(&BADGES, *code);
        return code + 1;
    case OP_HEAL:
        OWN_HP = OWN_MAX_HP;
        return code;
    case OP_CHOOSE:
        species = choose_companion(code);
        if (species == NONE)
            return 0;
        add_companion(species);
        return code + 3;
    case OP_WILD:
    case OP_DUEL:
        if (!PARTY_SIZE)
            return 0;
        species = code[random_byte() & 1];
        if (fight(species, opcode == OP_WILD ? WILD_BATTLE : TRAINER_BATTLE))
            return code + 2;
        return scripts[SCRIPT_LOST];
    case OP_FAME:
        if (HALL_OF_FAME_COUNT != 0xFF)
            HALL_OF_FAME_COUNT++;
        show_hall_of_fame();
        return code;
    default:
        return 0;
    }
}

void run_script(u8 index)
{
    const u8 *code = scripts[index];

    while (code)
        code = execute(code);
    TEXT_BOX_OPEN = 0;
    show_window(WINDOW_HIDDEN);
}
