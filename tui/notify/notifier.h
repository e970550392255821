/* Tells, once, of each service that enters one of the chosen states. What a service already is at
 * first sight is no change, and neither is coming back the same after a lost link. */
#ifndef CW_NOTIFY_NOTIFIER_H
#define CW_NOTIFY_NOTIFIER_H
#include "core/watch/watch.h"

struct notifier;

enum {
    NOTIFIER_USUAL_STATES = 1 << STATE_READY | 1 << STATE_FAILED | 1 << STATE_STUCK,
    NOTIFIER_EVERY_OUTAGE =
        NOTIFIER_USUAL_STATES | 1 << STATE_UNHEALTHY | 1 << STATE_UNKNOWN | 1 << STATE_STOPPED,
};

/* Any member may be NULL. */
struct notifier_options {
    const char *command; /* --on-change. Borrowed until the loop has run out. */
    /* One sentence for all the changes that came together. */
    void (*announce)(void *context, const char *text, bool good);
    void (*warn)(void *context, const char *text); /* The command failed. */
    void *context;
    unsigned states; /* A bit for each enum state; 0 means NOTIFIER_USUAL_STATES. */
};

struct notifier *notifier_open(struct watch *watch, const struct notifier_options *options);

/* Before watch_close. It looks once more, so the change that ends a `wait` is told. Commands that
 * are due still start as the loop runs out. Accepts NULL. */
void notifier_close(struct notifier *notifier);
#endif
