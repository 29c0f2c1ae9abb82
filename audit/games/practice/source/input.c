/* The frame clock: buttons, luck and the hand-over of a finished view. */
#include "game.h"

#define FIRST_REPEAT 16 /* frames that a direction is held before it repeats */
#define NEXT_REPEAT 7

static volatile u8 pressed; /* latched here, so that a press survives a busy frame */
static u8 held, frames_to_repeat;
static u16 luck;

u8 random_byte(void)
{
    u16 next = luck * 5 + 0x3619;
    luck = next;
    return (u8)(next >> 8) ^ (u8)((u8)next >> 3);
}

void on_vertical_blank(void) __critical __interrupt
{
    u8 now;

    if (view_changed) {
        view_changed = 0;
        copy_sprites();
        SCROLL_X = camera_x;
        SCROLL_Y = camera_y;
        WINDOW_Y = window_top;
    }
    random_byte();

    JOYPAD = 0x10;
    now = JOYPAD << 4;
    JOYPAD = 0x20;
    now = ~(now | (JOYPAD & 0x0F));

    if (now != held) {
        pressed |= now & ~held;
        held = now;
        frames_to_repeat = FIRST_REPEAT;
    } else if (now && !--frames_to_repeat) {
        pressed |= now & DIRECTIONS;
        frames_to_repeat = NEXT_REPEAT;
    }
}

/* Returns the buttons newly pressed, after sleeping through a frame if none is waiting. */
u8 next_frame(void)
{
    u8 buttons;

    if (!pressed)
        __asm__("halt\n nop");
    buttons = pressed;
    if (buttons)
        pressed = 0;
    return buttons;
}

u8 wait_for_press(u8 buttons)
{
    u8 wanted;

    do
        wanted = next_frame() & buttons;
    while (!wanted);
    return wanted;
}

#ifdef PACED
/* Whatever is pressed meanwhile is lost. */
void pause(u8 frames)
{
    for (; frames; frames--)
        __asm__("halt\n nop");
    pressed = 0;
}

u8 is_held(u8 buttons)
{
    return held & buttons;
}
#endif
