/* The sources, the model that their events build, and the judgement of it: what every command and
 * the dashboard look at. */
#ifndef CW_WATCH_WATCH_H
#define CW_WATCH_WATCH_H
#include "core/watch/source.h"

struct watch;
struct watch_request;

struct watch_options {
    uv_loop_t *loop;
    const struct profiles *profiles;
    source_open_fn *open_source;
    const void *source_options;
    const char *record_path; /* Or NULL. */
    bool readonly;
    const char *fleet_flags; /* " -c FILE" and the like, for commands that we suggest; or NULL. */
};

/* Any function may be NULL. None is called before the loop runs, and none may close the watch. */
struct watch_listener {
    /* Soon after events, at a capped rate, and at least once a second. In a large fleet, not for
     * events that change no verdict and are about no host that is shown. */
    void (*changed)(void *context);
    /* After the model has taken it; but a removal before, while what goes can still be read. */
    void (*event)(void *context, const struct event *event);
    void (*warned)(void *context, const char *text);
    void *context;
};

struct watch *watch_open(const struct watch_options *options, struct error *error);
/* The first source, from watch_open, keeps the time. A further one must be on the same timeline. */
bool watch_add_source(struct watch *watch, source_open_fn *open, const void *options,
                      struct error *error);
void watch_close(struct watch *watch); /* No callback follows. Run the loop out afterwards. */

void watch_listen(struct watch *watch, const struct watch_listener *listener); /* Adds one. */
void watch_unlisten(struct watch *watch, const void *context);

/* For one who lives on events: from now on `changed` comes only once a second. */
void watch_notice_rarely(struct watch *watch);

void watch_keep_few_lines(struct watch *watch); /* For one who takes them from events. */

/* Call it with each frame that shows a host's figures, which then stay a second old at most. */
void watch_note_shown(struct watch *watch, size_t host);

/* Judges anew if anything has changed. Good until control returns to the loop. A later call
 * does not free an earlier result. */
const struct judgement *watch_judgement(struct watch *watch);

const struct fleet *watch_fleet(const struct watch *watch); /* The model, without judging. */
int64_t watch_now(const struct watch *watch);               /* On the timeline of its events. */
struct source *watch_source(const struct watch *watch);     /* The first. */
const struct source_ops *watch_host_ops(const struct watch *watch, size_t host); /* Never NULL. */
bool watch_is_learning(const struct watch *watch);        /* Whether any source is. */
const char *watch_fleet_flags(const struct watch *watch); /* Never NULL. */
uv_loop_t *watch_loop(const struct watch *watch);
bool watch_is_readonly(const struct watch *watch); /* By --readonly, or because it is a replay. */

/* Each goes to the source that owns the host, and gives NULL if the service is gone or that source
 * cannot do it. A control is done when it was accepted; the model then shows its effect. */
struct watch_request *watch_control(struct watch *watch, struct service_id id,
                                    enum action_verb verb, control_fn *done, void *context);
struct watch_request *watch_fetch_log(struct watch *watch, struct service_id id,
                                      const struct log_request *wanted, log_page_fn *done,
                                      void *context);
struct watch_request *watch_dump_stacks(struct watch *watch, struct service_id id,
                                        stack_text_fn *done, void *context);
void watch_cancel(struct watch_request *request);       /* Accepts NULL. */
bool watch_reconnect(struct watch *watch, size_t host); /* False if its source has no links. */
bool watch_terminal_command(struct watch *watch, struct service_id subject, bool edits,
                            struct names *words, struct error *error); /* As in source_ops. */

/* For actions, which report their stages as events. Stamps at_ms. */
void watch_send(struct watch *watch, struct event event);
#endif
