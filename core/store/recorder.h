/* Writes events to a recording. */
#ifndef CW_STORE_RECORDER_H
#define CW_STORE_RECORDER_H
#include "core/base/error.h"
#include "core/engines/load/profiles.h"
#include "core/event/event.h"

struct recorder;

/* Refuses a file that exists. Borrows profiles, to mask what comes from the fleet file. */
struct recorder *recorder_open(const char *path, const struct profiles *profiles,
                               struct error *error);

void recorder_take(struct recorder *recorder, const struct event *event);

/* Call it each second. False only once, for the first write that failed: the recording ends there
 * and stays playable, and later events are dropped. */
bool recorder_flush(struct recorder *recorder, struct error *error);

/* Flushes, with the same result, and frees. Accepts NULL. */
bool recorder_close(struct recorder *recorder, struct error *error);
#endif
