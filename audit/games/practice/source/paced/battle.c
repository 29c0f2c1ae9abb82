/* Battles of a paced game. Both sides strike in every turn, and luck decides how hard. */
#include "game.h"

#define BOX AT(0, 12)
#define BAR_LENGTH 8
#define FIRST_LEVEL 5
#define MISSES 16  /* in 256ths */
#define ESCAPES 192

enum { FIGHT, USE_BAG, RUN };

/* Rounds up, so that the bar is empty only at zero. */
static void draw_bar(u8 *to, u8 hp, u8 max_hp)
{
    u16 filled = hp * BAR_LENGTH, mark = 0;
    u8 i;

    for (i = 0; i < BAR_LENGTH; i++, mark += max_hp)
        put_tile(to++, mark < filled ? TILE('<') : TILE('>'));
}

static void draw_health(void)
{
    draw_bar(AT(1, 2), ENEMY_HP, ENEMY_MAX_HP);
    draw_bar(AT(11, 10), OWN_HP, OWN_MAX_HP);
    print(print_number(print(print_number(AT(13, 11), OWN_HP), "/"), OWN_MAX_HP), " ");
}

static void draw_arena(const Creature *own, const Creature *enemy)
{
    clear_rows(AT(0, 0), 12);
    draw_box(BOX);
    show_window(WINDOW_FULL);
    pause(60);
    print_number(print(print(AT(1, 1), enemy->name), " L"), ENEMY_LEVEL);
    draw_picture(AT(14, 1), 0, enemy->picture);
    pause(60);
    print_number(print(print(AT(11, 9), own->name), " L"), OWN_LEVEL);
    draw_picture(AT(2, 7), 1, own->picture);
    draw_health();
}

static void strike(const char *page, u8 *hp, u8 power)
{
    type_page(BOX, page);
    pause(120);
    if (random_byte() < MISSES) {
        read_page(BOX, "IT GOES WIDE!");
        return;
    }
    power += random_byte() & 1;
    *hp = *hp > power ? *hp - power : 0;
    draw_health();
    pause(60);
}

/* Returns FIGHT, with the move in *move, or RUN. */
static u8 choose_command(u8 *move)
{
    u8 command = FIGHT, chosen;

    for (;;) {
        command = choose_line(BOX, "FIGHT\nBAG\nRUN", command, 0);
        if (command == USE_BAG) {
            while (choose_line(BOX, "LINT\nA BUTTON", 0, B) != NONE)
                read_page(BOX, "THAT IS OF NO\nUSE HERE.");
        } else if (command == RUN) {
            if (BATTLE == WILD_BATTLE)
                return RUN;
            read_page(BOX, "NO RUNNING FROM\nA DUEL!");
        } else if ((chosen = choose_line(BOX, "TACKLE\nHUM", *move, B)) != NONE) {
            *move = chosen;
            return FIGHT;
        }
    }
}

/* Returns whether the player can walk on. */
u8 fight(u8 species, u8 kind)
{
    const Creature *own = creatures + (u8)(OWN_SPECIES - 1), *enemy = creatures + (u8)(species - 1);
    u8 move = 0;

    TEXT_BOX_OPEN = 0;
    BATTLE = kind;
    ENEMY_SPECIES = species;
    ENEMY_LEVEL = enemy->level;
    ENEMY_HP = ENEMY_MAX_HP = enemy->hp;
    set_bit(DEX_SEEN, species - 1);
    draw_arena(own, enemy);
    read_page(BOX, kind == WILD_BATTLE ? "SOMETHING WILD\nRUSTLES OUT!" : "THE DUEL BEGINS!");
    while (OWN_HP && ENEMY_HP) {
        if (choose_command(&move) == RUN) {
            if (random_byte() < ESCAPES) {
                read_page(BOX, "YOU SLIP AWAY!");
                break;
            }
            read_page(BOX, "THERE IS NO WAY\nPAST IT!");
        } else if (move) {
            read_page(BOX, "YOUR FRIEND HUMS.\nNOTHING HAPPENS.");
        } else {
            strike("YOUR FRIEND\nTACKLES!", &ENEMY_HP, own->power + (OWN_LEVEL - FIRST_LEVEL) / 2);
        }
        if (ENEMY_HP)
            strike("THE FOE LUNGES\nAT YOUR FRIEND!", &OWN_HP, enemy->power);
    }
    if (!OWN_HP) {
        BATTLE = BATTLE_LOST;
        read_page(BOX, "TOO TIRED TO GO\nON! YOU HEAD HOME.");
    } else if (!ENEMY_HP) {
        read_page(BOX, "THE FOE GIVES UP.\nYOU WIN!");
        if (OWN_LEVEL < 99)
            OWN_LEVEL++;
    }
    pause(40);
    BATTLE = NO_BATTLE;
    return OWN_HP;
}
