/* Reads a recording as a stream of events. The file is untrusted. */
#ifndef CW_STORE_RECORDING_H
#define CW_STORE_RECORDING_H
#include "core/base/error.h"
#include "core/event/event.h"

struct recording;

/* Refuses a file that is no recording, is of a later version, or holds no event. */
struct recording *recording_open(const char *path, struct error *error);
void recording_close(struct recording *recording); /* Accepts NULL. */

/* The next event, borrowed until the recording moves; NULL at the end, or at a cut or damage. */
const struct event *recording_peek(const struct recording *recording);
void recording_step(struct recording *recording);
void recording_rewind(struct recording *recording);

int64_t recording_begin_ms(const struct recording *recording);
int64_t recording_end_ms(const struct recording *recording); /* Exact once it has been reached. */

/* Once the end has been reached: a sentence if it was a cut or damage, else NULL. */
const char *recording_flaw(const struct recording *recording);
#endif
