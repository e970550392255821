/* Takes stack dumps of services and folds equal stacks, so that the odd rank stands out. */
#ifndef CW_ACTIONS_STACKS_H
#define CW_ACTIONS_STACKS_H
#include "core/watch/watch.h"

struct stack_dump;

struct folded_stack {
    char *who; /* "gpu03: sglang::scheduler_TP17 (pid 4121)", or a count and the hosts. */
    size_t process_count;
    char **frames; /* Innermost first. */
    size_t frame_count;
};

struct stack_report {
    struct folded_stack *stacks; /* The rarest first. */
    size_t stack_count;
    char **notes; /* Hosts that have no py-spy, or that failed. */
    size_t note_count;
};

/* Calls done once, later. NULL, with the reason, if the source cannot. */
struct stack_dump *stack_dump_begin(struct watch *watch, const struct service_id *ids, size_t count,
                                    void (*done)(void *context), void *context,
                                    struct error *error);
const struct stack_report *stack_dump_report(const struct stack_dump *dump); /* NULL until done. */
void stack_dump_free(struct stack_dump *dump); /* Cancels it if need be. Accepts NULL. */
#endif
