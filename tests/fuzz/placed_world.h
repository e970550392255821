/* A model that a scheduler places its members in, on a clock that the target moves. */
#ifndef CW_TESTS_FUZZ_PLACED_WORLD_H
#define CW_TESTS_FUZZ_PLACED_WORLD_H
#include "core/kinds/nodes/placement.h"
#include "tests/fuzz/fuzz.h"

#define WORLD_WALL_MS INT64_C(1780000200000) /* The wall clock when it opens. */

struct placed_world {
    uv_loop_t loop;
    int64_t opened_ms;
    struct fleet *fleet;
    struct event_codec *codec;
    struct placement *placement; /* It starts no agents. */
};

void placed_world_open(struct placed_world *world);
void placed_world_pass(struct placed_world *world, int64_t ms);
void placed_world_judge(struct placed_world *world); /* No event follows. */
void placed_world_close(struct placed_world *world); /* Once the scheduler is closed. */
#endif
