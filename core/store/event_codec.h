/* Events as the lines of a recording, and back. A codec goes one way, from the first line on. */
#ifndef CW_STORE_EVENT_CODEC_H
#define CW_STORE_EVENT_CODEC_H
#include "core/base/error.h"
#include "core/base/strbuf.h"
#include "core/event/event.h"

#define RECORDING_FORMAT "coldwatch-recording"
enum {
    RECORDING_VERSION = 1,
    RECORDING_LINE_MAX_BYTES = 4 << 20,
    RECORDING_HOSTS_MAX = 20000,   /* These two count what has not been removed. */
    RECORDING_SERVICES_MAX = 1000, /* On one host. */
};

struct event_codec;

struct event_codec *event_codec_new(void);
void event_codec_free(struct event_codec *codec); /* Accepts NULL. */

void event_codec_write(struct event_codec *codec, const struct event *event, struct strbuf *out);

enum decoded { DECODED_EVENT, DECODED_UNKNOWN_KIND, DECODED_DAMAGE };

/* The line is untrusted. The event is borrowed until the next call. */
enum decoded event_codec_read(struct event_codec *codec, const char *line, size_t length,
                              struct event *event, struct error *error);

int64_t event_codec_time(const char *line, size_t length); /* UNKNOWN if it is no event. */
#endif
