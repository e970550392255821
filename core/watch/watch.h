/* One source, the model that its events build, and the judgement of it: what every command and the
 * dashboard look at. */
#ifndef CW_WATCH_WATCH_H
#define CW_WATCH_WATCH_H
#include "core/watch/source.h"

struct watch;

struct watch_options {
    uv_loop_t *loop;
    const struct profiles *profiles;
    source_open_fn *open_source;
    const void *source_options;
    const char *record_path; /* Or NULL. */
    bool readonly;
};

/* Any function may be NULL. None is called before the loop runs, and none may close the watch. */
struct watch_listener {
    /* Soon after events, at a capped rate, and at least once a second. */
    void (*changed)(void *context);
    void (*event)(void *context, const struct event *event); /* After the model has taken it. */
    void (*warned)(void *context, const char *text);
    void (*closed)(void *context); /* After its source was: what that owed will not come. */
    void *context;
};

struct watch *watch_open(const struct watch_options *options, struct error *error);
void watch_close(struct watch *watch); /* No callback follows. Run the loop out afterwards. */

void watch_listen(struct watch *watch, const struct watch_listener *listener); /* Adds one. */
void watch_unlisten(struct watch *watch, const void *context);

/* For one who lives on events: from now on `changed` comes only once a second. */
void watch_notice_rarely(struct watch *watch);

/* Judges anew if anything has changed. Good until control returns to the loop. Keep a service_id,
 * never a pointer: a replay that seeks back builds the model again. */
const struct judgement *watch_judgement(struct watch *watch);

const struct fleet *watch_fleet(const struct watch *watch); /* The model, without judging. */
int64_t watch_now(const struct watch *watch);               /* On the timeline of its events. */
struct source *watch_source(const struct watch *watch);
uv_loop_t *watch_loop(const struct watch *watch);
bool watch_is_readonly(const struct watch *watch); /* By --readonly, or because it is a replay. */

/* For actions, which report their stages as events. Stamps at_ms. */
void watch_send(struct watch *watch, struct event event);
#endif
