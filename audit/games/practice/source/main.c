#include "game.h"

void main(void)
{
    PARTY_LIST[0] = END_OF_LIST;
    BAG[0] = END_OF_LIST;
    start_display();
    show_title();
    run_script(SCRIPT_START);
    STARTED = 1;
    explore();
}
