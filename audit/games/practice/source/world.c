/* The overworld: the camera, walking, and the things on a map.
 *
 * The background is a ring of 16x16 cells, of which 10x9 are visible, so a step draws only the one
 * row or column that comes into view. Coordinates wrap at 256: -1 is just another place off the map.
 */
#include "game.h"

#define VIEW_WIDTH 10
#define VIEW_HEIGHT 9
#define CENTRE 4 /* the player's column and row in the view */
#define HURRY_FRAMES 4 /* between the steps of a wanderer whose area is out of view */
#ifdef PACED
#define STROLL_EVERY 16
#define STEP_FRAMES 14
#else
#define STROLL_EVERY 4 /* in view, only one such step in this many is taken */
#endif
#define FLIPPED 0x20

typedef struct {
    u8 x, y;
    u8 present;
    u8 heading;
} Place;

/* Indexed by facing / 4. */
static const signed char step_x[4] = {0, 0, -1, 1};
static const signed char step_y[4] = {1, -1, 0, 0};
static const u8 hero_sprites[4] = {SPRITE_HERO_DOWN, SPRITE_HERO_UP, SPRITE_HERO_LEFT,
                                   SPRITE_HERO_LEFT};

const Map *map;
static Place places[MAX_THINGS]; /* where each of the map's things is now */
static const u8 *rows[MAX_MAP_SIZE];
static u8 width, height, border, thing_count, people_count, has_wanderers;
static u8 *next_sprite;
static u8 sprites_in_use;

static u8 cell_at(u8 x, u8 y)
{
    return x < width && y < height ? rows[y][x] : border;
}

static void draw_row(u8 x, u8 y, u8 count)
{
    /* Static, because SDCC reaches fixed addresses faster than the stack. */
    static u8 *line;
    static const u8 *cells;
    static u8 column, limit, left;

    line = BACKGROUND_MAP + (y & 15) * 64;
    limit = 0;
    if (y < height) {
        cells = rows[y];
        limit = width;
    }
    for (column = x, left = count; left; left--, column++) {
        u8 cell = column < limit ? cells[column] : border;
        put_cell(cell_tiles + (u8)(cell << 2), line + (u8)((u8)(column << 1) & 31));
    }
}

static void draw_column(u8 x, u8 y)
{
    u8 count;

    for (count = VIEW_HEIGHT; count; count--)
        draw_row(x, y++, 1);
}

static void move_camera(void)
{
    camera_x = (u8)(PLAYER_X - CENTRE) << 4;
    camera_y = (u8)(PLAYER_Y - CENTRE) << 4;
}

static void draw_sprite(u8 column, u8 row, u8 tile, u8 flags)
{
    u8 *to = next_sprite;
    u8 y = row << 4, x = column << 4;

    if (column >= VIEW_WIDTH || row >= VIEW_HEIGHT || y >= window_top)
        return;
    y += 16;
    *to++ = y;
    *to++ = x + (flags ? 16 : 8);
    *to++ = tile;
    *to++ = flags;
    *to++ = y;
    *to++ = x + (flags ? 8 : 16);
    *to++ = tile + 2;
    *to++ = flags;
    next_sprite = to;
}

void draw_people(void)
{
    const Thing *thing = map->things;
    const Place *place = places;
    u8 i, used;

    view_changed = 0;
    next_sprite = SPRITES;
    draw_sprite(CENTRE, CENTRE, hero_sprites[FACING >> 2], FACING == FACING_RIGHT ? FLIPPED : 0);
    for (i = people_count; i; i--, thing++, place++)
        if (place->present)
            draw_sprite(place->x - PLAYER_X + CENTRE, place->y - PLAYER_Y + CENTRE, thing->sprite, 0);
#ifndef PACED
    /* The same streets are walked on several errands; these marks tell the errands apart. */
    if (BAG_SIZE)
        draw_sprite(VIEW_WIDTH - 1, 0, SPRITE_PARCEL, 0);
    if (PARTY_SIZE)
        draw_sprite(VIEW_WIDTH - 2, 0, SPRITE_HEART, 0);
#endif
    used = (u8)(u16)next_sprite;
    for (i = used; i < sprites_in_use; i += 4)
        SPRITES[i] = 0;
    sprites_in_use = used;
    view_changed = 1;
}

static void update_presence(void)
{
    const Thing *thing = map->things;
    Place *place = places;
    u8 i;

    for (i = people_count; i; i--, thing++, place++)
        place->present = thing->gone_after == NO_EVENT || !has_event(thing->gone_after);
}

void enter_map(u8 index, u8 x, u8 y)
{
    const u8 *cells;
    const Thing *thing;
    Place *place = places;
    u8 i;

    map = maps + index;
    MAP_ID = map->id;
    PLAYER_X = x;
    PLAYER_Y = y;
    width = map->width;
    height = map->height;
    border = map->border;
    thing_count = map->thing_count;
    people_count = map->people_count;
    has_wanderers = map->has_wanderers;
    for (i = 0, cells = map->cells; i < height; i++, cells += width)
        rows[i] = cells;
    for (i = thing_count, thing = map->things; i; i--, thing++, place++) {
        place->x = thing->x;
        place->y = thing->y;
        place->present = 1;
        place->heading = FACING_RIGHT >> 2;
    }
    update_presence();
    for (i = 0; i < VIEW_HEIGHT; i++)
        draw_row(x - CENTRE, y - CENTRE + i, VIEW_WIDTH);
    move_camera();
}

static u8 thing_at(u8 x, u8 y)
{
    const Place *place = places;
    u8 i;

    for (i = 0; i < thing_count; i++, place++)
        if (place->x == x && place->y == y && place->present)
            return i;
    return NONE;
}

static u8 is_open_ground(u8 x, u8 y)
{
    return x < width && y < height && !cell_is_solid[cell_at(x, y)];
}

/* A wanderer mostly keeps its heading, and so covers its ground quickly. */
static u8 wander(const Thing *thing, Place *place)
{
    u8 tries;

    for (tries = 0; tries < 3; tries++) {
        u8 dice = random_byte();
        u8 x, y;

        if (tries || dice < 80)
            place->heading = dice & 3;
        x = place->x + step_x[place->heading];
        y = place->y + step_y[place->heading];
        if (x < thing->left || x > thing->right || y < thing->top || y > thing->bottom)
            continue;
        if ((x == PLAYER_X && y == PLAYER_Y) || !is_open_ground(x, y) || thing_at(x, y) != NONE)
            return 0;
        place->x = x;
        place->y = y;
        return 1;
    }
    return 0;
}

static u8 area_in_view(const Thing *thing)
{
    return (u8)(thing->right + CENTRE) >= PLAYER_X && (u8)(thing->bottom + CENTRE) >= PLAYER_Y &&
           thing->left < (u8)(PLAYER_X + VIEW_WIDTH - CENTRE) &&
           thing->top < (u8)(PLAYER_Y + VIEW_HEIGHT - CENTRE);
}

/* Wanderers hurry while unseen, so that even a short wait leaves no telling where they are. */
static void move_people(void)
{
    static u8 turn;
    const Thing *thing = map->things;
    Place *place = places;
    u8 i, moved = 0;

    turn++;
    for (i = people_count; i; i--, thing++, place++) {
        if (!place->present || (thing->left == thing->right && thing->top == thing->bottom))
            continue;
        if (!area_in_view(thing))
            wander(thing, place);
        else if (turn % STROLL_EVERY == 0)
            moved |= wander(thing, place);
    }
    if (moved)
        draw_people();
}

static void play_scene(u8 script)
{
    run_script(script);
    update_presence();
}

static void walk(u8 facing)
{
    u8 x = PLAYER_X + step_x[facing >> 2], y = PLAYER_Y + step_y[facing >> 2];
    u8 index = thing_at(x, y);

    FACING = facing;
    if (index != NONE) {
        const Thing *thing = map->things + index;

#ifdef PACED
        if (index < people_count) /* people only stand in the way, until A is pressed */
            return;
#endif
        if (thing->on_touch)
            play_scene(thing->script);
        return;
    }
#ifdef PACED
    if (facing == FACING_DOWN && cell_at(x, y) == CELL_LEDGE && thing_at(x, y + 1) == NONE) {
        draw_row(x - CENTRE, y - CENTRE + VIEW_HEIGHT - 1, VIEW_WIDTH);
        PLAYER_Y = y++;
        move_camera();
        draw_people();
        pause(STEP_FRAMES + 2);
    }
#endif
    if (!is_open_ground(x, y))
        return;

    PLAYER_X = x;
    PLAYER_Y = y;
    x -= CENTRE;
    y -= CENTRE;
    if (facing <= FACING_UP)
        draw_row(x, facing == FACING_UP ? y : y + VIEW_HEIGHT - 1, VIEW_WIDTH);
    else
        draw_column(facing == FACING_LEFT ? x : x + VIEW_WIDTH - 1, y);
    move_camera();
#ifdef PACED
    draw_people();
    pause(STEP_FRAMES);
#endif
    if (cell_at(PLAYER_X, PLAYER_Y) == map->wild_cell && random_byte() < map->wild_chance)
        play_scene(map->wild_script);
}

/* A reaches people and signs. A doorway, which has no sprite, answers only to a step. */
static void talk(void)
{
    u8 index = thing_at(PLAYER_X + step_x[FACING >> 2], PLAYER_Y + step_y[FACING >> 2]);

    if (index != NONE && (index < people_count || !map->things[index].on_touch))
        play_scene(map->things[index].script);
}

void explore(void)
{
    u8 frames = 0;

    draw_people();
    for (;;) {
        u8 button = next_frame() & ~(B | SELECT);

        if (frames < HURRY_FRAMES)
            frames++;
        if (!button) {
            if (frames == HURRY_FRAMES && has_wanderers) {
                frames = 0;
                move_people();
            }
            continue;
        }
        if (button & DOWN)
            walk(FACING_DOWN);
        else if (button & UP)
            walk(FACING_UP);
        else if (button & LEFT)
            walk(FACING_LEFT);
        else if (button & RIGHT)
            walk(FACING_RIGHT);
        else if (button & A)
            talk();
        else
#ifdef PACED
            show_start_menu();
#else
            show_status();
#endif
        draw_people();
    }
}
