/* What the parts of the program offer each other, and the shape of the data that build.py makes.
 *
 * A press is read in the vertical blank that ends an action's first frame, and the fourth frame
 * must show all of its effect. So no path from one wait_for_press to the next may take more than
 * two frames (35,000 machine cycles).
 *
 * That holds unless PACED is defined. A paced game is played at 24 frames an action, and lets time
 * pass wherever it likes. The files of paced/ are added to it, or replace their namesakes.
 */
#ifndef GAME_H
#define GAME_H

#include "data.h" /* generated: opcodes, and the numbers of the art that the program names */
#include "state.h"

#define TILE(character) ((u8)((character) - ' '))
#define NONE 0xFF
#define NO_EVENT 0xFFFF

/* A person, a sign or a doorway. */
typedef struct {
    u8 x, y;
    u8 sprite;                   /* its first tile, or NONE */
    u8 on_touch;                 /* walking into it runs the script, as A does */
    u8 left, top, right, bottom; /* where it wanders */
    u16 gone_after;              /* an event, or NO_EVENT */
    u8 script;
} Thing;

typedef struct {
    u8 id, width, height;
    u8 border; /* the cell drawn beyond the edges */
    const u8 *cells;
    u8 thing_count;
    u8 people_count; /* things with a sprite, which come first */
    u8 has_wanderers;
    const Thing *things;
    u8 wild_cell, wild_chance, wild_script; /* the chance is in 256ths for each step */
} Map;

typedef struct {
    const char *name;
    const u8 *picture;
    u8 level, hp, power;
} Creature;

/* Generated from the layout and the art. A species is an index into creatures, plus one. */
extern const u8 background_tiles[], sprite_tiles[], cell_tiles[], cell_is_solid[];
extern const u8 *const weather_pictures[];
extern const u8 *const scripts[];
extern const char *const pages[];
extern const Map maps[];
extern const Creature creatures[];

/* start.s */
void copy_sprites(void);

/* video.s */
void put_tile(u8 *to, u8 tile);
void copy_picture(const u8 *from, u8 *to);
void put_cell(const u8 *tiles, u8 *to);
void fill_row(u8 *to, u8 tile);

/* input.c */
u8 random_byte(void);
u8 next_frame(void);
u8 wait_for_press(u8 buttons);

#ifdef PACED
void pause(u8 frames);
u8 is_held(u8 buttons);

/* paced/pacing.c */
void type_page(u8 *box, const char *text);
void read_page(u8 *box, const char *text);
u8 choose_line(u8 *box, const char *lines, u8 choice, u8 leave);
u8 answers_yes(u8 *box);

/* paced/start_menu.c */
void show_start_menu(void);
#endif

/* screen.c */
#define AT(column, row) (WINDOW_MAP + (row) * 32 + (column))
enum { WINDOW_FULL = 0, WINDOW_BOX = 96, WINDOW_HIDDEN = 144 };
/* The next vertical blank sends these, and the sprites, to the display once view_changed is set. */
extern u8 window_top, camera_x, camera_y;
extern volatile u8 view_changed;
void start_display(void);
void show_window(u8 top);
void clear_rows(u8 *to, u8 count);
u8 *print(u8 *to, const char *text);
u8 *print_number(u8 *to, u8 number);
void draw_picture(u8 *to, u8 slot, const u8 *picture);
void draw_box(u8 *to);
void draw_page(u8 *box, const char *text);
u8 choose_of_three(u8 *to, u8 may_cancel);

/* world.c */
extern const Map *map;
void enter_map(u8 index, u8 x, u8 y);
void draw_people(void);
void explore(void);

/* script.c */
void run_script(u8 index);

/* battle.c */
u8 fight(u8 species, u8 kind);

/* menus.c */
void show_title(void);
void show_status(void);
u8 choose_companion(const u8 *species);
void show_hall_of_fame(void);

/* progress.c */
u8 has_event(u16 event);
void set_bit(u8 *bits, u16 number);
void add_companion(u8 species);
void add_item(u8 item);
void remove_item(u8 item);
void add_money(u8 hundreds);

#endif
