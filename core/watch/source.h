/* Whoever makes the events: live hosts, the demo or a replay. An operation that a source lacks is
 * NULL. Requests follow the rule under "Lifetimes" in docs/architecture.md. */
#ifndef CW_WATCH_SOURCE_H
#define CW_WATCH_SOURCE_H
#include <uv.h>

#include "core/base/names.h"
#include "core/event/requests.h"
#include "core/judge/judge.h"

struct source;

/* What a source is given. It lives as long as the source does. */
struct source_context {
    uv_loop_t *loop;
    const struct profiles *profiles;
    struct event_sink sink;
    /* The id for the source's next EVENT_HOST. The first source may just count from 0 as it opens.
     */
    size_t (*next_host_id)(void *sink_context);
    void (*reset)(void *sink_context);                  /* Empties the model, to seek back. */
    void (*warn)(void *sink_context, const char *text); /* Tells the user, who may carry on. */
    const struct fleet *(*model)(void *sink_context);   /* What the events have built so far. */
};

/* The stacks of one service's processes, as `py-spy dump` prints them, or what /proc offers. */
struct stack_text {
    const char *text;
    const char *error;
};
typedef void stack_text_fn(void *context, const struct stack_text *stacks);

/* Where a replay stands. */
struct playback {
    bool paused;
    double speed;
    int64_t position_ms; /* From the recording's beginning. */
    int64_t length_ms;
};

struct source_ops {
    void (*close)(struct source *source);        /* Memory is freed as the loop runs out. */
    int64_t (*now)(const struct source *source); /* On the timeline of its events. */

    /* Called with each fresh judgement, which has the hosts of the other sources too. */
    void (*judged)(struct source *source, const struct judgement *judgement);

    void (*shown)(struct source *source, size_t host); /* See watch_note_shown. */

    /* Whether it is still reading something that a one-shot answer would be better for. */
    bool (*is_learning)(const struct source *source);

    /* These are asked only about the source's own hosts. The watch cancels a request before it
     * closes the source, and when the service's removal is sent, so `service` outlives it. */
    struct cancellation (*control)(struct source *source, const struct service *service,
                                   enum action_verb verb, control_fn *done, void *context);
    struct cancellation (*fetch_log)(struct source *source, const struct service *service,
                                     const struct log_request *request, log_page_fn *done,
                                     void *context);
    struct cancellation (*dump_stacks)(struct source *source, const struct service *service,
                                       stack_text_fn *done, void *context);
    /* The words of a command for the user's terminal: a shell where the subject runs, or an
     * editor on what starts it. */
    bool (*terminal_command)(struct source *source, struct service_id subject, bool edits,
                             struct names *words, struct error *error);
    void (*reconnect)(struct source *source, size_t host);

    struct playback (*playback)(const struct source *source);
    void (*set_playback)(struct source *source, const struct playback *wanted);
};

/* The first member of each source's own struct. */
struct source {
    const struct source_ops *ops;
};

/* Opens a source; `options` is that source's own struct. It may send events before it returns. */
typedef struct source *source_open_fn(const struct source_context *context, const void *options,
                                      struct error *error);
#endif
