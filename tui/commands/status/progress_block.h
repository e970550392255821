/* A few lines at the bottom of a terminal that show a start's progress, redrawn in place. */
#ifndef CW_COMMANDS_PROGRESS_BLOCK_H
#define CW_COMMANDS_PROGRESS_BLOCK_H
#include "core/judge/judge.h"

/* Start it as {0}. */
struct progress_block {
    struct strbuf shown;
    int rows;
};

bool progress_block_is_possible(void); /* stdout is a terminal that can move its cursor. */
void progress_block_draw(struct progress_block *block, const struct judgement *judgement,
                         const char *heading); /* It may be NULL. */
void progress_block_erase(struct progress_block *block);
#endif
