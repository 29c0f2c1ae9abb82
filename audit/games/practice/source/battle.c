/* Battles. Each turn the enemy calls up one of three kinds of weather, and shows it. The move that
 * bears the same sign lands a hit; either of the others takes one.
 */
#include "game.h"

#define BOX AT(0, 12)
#define BAR_LENGTH 8
#define WEATHER AT(8, 4)

static const u8 weather_cells[3] = {CELL_SUN, CELL_RAIN, CELL_BOLT};
static const char *const hits[3] = {"COOL IN THE SHADE!\nYOU STRIKE BACK!",
                                    "SNUG AND DRY!\nYOU STRIKE BACK!",
                                    "IT FIZZLES OUT!\nYOU STRIKE BACK!"};
static const char *const misses[3] = {"WRONG MOVE!\nTHE SUN SCORCHES!",
                                      "WRONG MOVE!\nSOAKED THROUGH!",
                                      "WRONG MOVE!\nTHE BOLT STINGS!"};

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
    print_number(print(print(AT(1, 1), enemy->name), " L"), ENEMY_LEVEL);
    print_number(print(print(AT(11, 9), own->name), " L"), OWN_LEVEL);
    draw_picture(AT(14, 1), 0, enemy->picture);
    draw_picture(AT(2, 7), 1, own->picture);
    print(AT(13, 5), "______");
    print(AT(1, 11), "______");
    draw_health();
}

static void tell(const char *page)
{
    draw_page(BOX, page);
    show_window(WINDOW_FULL);
    wait_for_press(A | B);
}

static u8 choose_move(void)
{
    u8 i;

    draw_box(BOX);
    for (i = 0; i < 3; i++)
        put_cell(cell_tiles + 4 * weather_cells[i], AT(3, 13) + 6 * i);
    print(AT(2, 16), "SHADE COVER EARTH");
    return choose_of_three(AT(1, 13), 0);
}

static u8 after_hit(u8 hp, u8 power)
{
    return hp > power ? hp - power : 0;
}

static void play_turn(const Creature *own, const Creature *enemy)
{
    const char *result;
    u8 weather, i;

    do
        weather = random_byte() >> 6;
    while (weather == 3);
    draw_picture(WEATHER, 2, weather_pictures[weather]);
    if (choose_move() == weather) {
        ENEMY_HP = after_hit(ENEMY_HP, own->power);
        result = hits[weather];
    } else {
        OWN_HP = after_hit(OWN_HP, enemy->power);
        result = misses[weather];
    }
    for (i = 0; i < 4; i++)
        print(WEATHER + 32 * i, "    ");
    draw_health();
    if (!OWN_HP) {
        BATTLE = BATTLE_LOST;
        result = "TOO TIRED TO GO\nON! YOU HEAD HOME.";
    } else if (!ENEMY_HP) {
        result = "THE SKY CLEARS.\nYOU WIN!";
    }
    tell(result);
}

/* Returns whether the player won. */
u8 fight(u8 species, u8 kind)
{
    const Creature *own = creatures + (u8)(OWN_SPECIES - 1), *enemy = creatures + (u8)(species - 1);

    TEXT_BOX_OPEN = 0;
    BATTLE = kind;
    ENEMY_SPECIES = species;
    ENEMY_LEVEL = enemy->level;
    ENEMY_HP = ENEMY_MAX_HP = enemy->hp;
    set_bit(DEX_SEEN, species - 1);
    draw_arena(own, enemy);
    tell(kind == WILD_BATTLE ? "A RUSTLE! MATCH\nITS WEATHER SIGN!" : "A DUEL! MATCH\nITS WEATHER SIGN!");
    while (OWN_HP && ENEMY_HP)
        play_turn(own, enemy);
    BATTLE = NO_BATTLE;
    if (OWN_HP && OWN_LEVEL < 99)
        OWN_LEVEL++;
    return OWN_HP;
}
