/* A recording as a source of events, with pause, speed and seek. */
#ifndef CW_SOURCES_REPLAY_REPLAY_H
#define CW_SOURCES_REPLAY_REPLAY_H
#include "core/watch/source.h"

struct replay_options {
    const char *path;
    double speed; /* 0: real time. */
};

/* Takes a struct replay_options. At the recording's end time stands still, and it is paused. */
source_open_fn replay_open;
#endif
