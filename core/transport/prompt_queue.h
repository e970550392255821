/* Puts questions to the user one at a time, and each once: an answer is kept in memory, and only
 * there, for the other hosts and the reconnects that need it. */
#ifndef CW_TRANSPORT_PROMPT_QUEUE_H
#define CW_TRANSPORT_PROMPT_QUEUE_H
#include <stdbool.h>
#include <uv.h>

#include "core/transport/prompt.h"

struct prompt_queue;
struct asking;

struct question {
    enum prompt_kind kind;
    const char *text;
    const char *topic; /* Those of one topic share an answer. NULL for a one-time code. */
    void (*answered)(void *context, const char *reply); /* Later; NULL if there is none. */
    void *context;
};

struct prompt_queue *prompt_queue_new(uv_loop_t *loop, const struct prompter *prompter);
void prompt_queue_close(struct prompt_queue *queue); /* Cancel every asking first. */

bool prompt_queue_have_user(const struct prompt_queue *queue);

struct asking *prompt_queue_ask(struct prompt_queue *queue, const struct question *question);
void asking_cancel(struct asking *asking); /* Only before `answered`. Accepts NULL. */

/* This reply was wrong: the topic of that name is asked anew, three times at most. */
void prompt_queue_reject(struct prompt_queue *queue, const char *name, const char *reply);
void prompt_queue_forget_refusals(struct prompt_queue *queue);

/* The topic for what a server or ssh asks about `account`, or NULL. The caller frees it. */
char *prompt_queue_topic_for(const char *account, const char *text);

void secret_free(char *secret); /* Wipes it first. Accepts NULL. */
#endif
