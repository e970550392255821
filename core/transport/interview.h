/* Puts questions to the user one at a time, and each once: an answer is kept in memory, and only
 * there, for the other hosts and the reconnects that need it. */
#ifndef CW_TRANSPORT_INTERVIEW_H
#define CW_TRANSPORT_INTERVIEW_H
#include <stdbool.h>
#include <uv.h>

#include "core/transport/prompt.h"

struct interview;
struct asking;

struct question {
    enum prompt_kind kind;
    const char *text;
    const char *topic; /* Those of one topic share an answer. NULL for a one-time code. */
    void (*answered)(void *context, const char *reply); /* Later; NULL if there is none. */
    void *context;
};

struct interview *interview_new(uv_loop_t *loop, const struct prompter *prompter);
void interview_close(struct interview *interview); /* Cancel every asking first. */

bool interview_have_user(const struct interview *interview);

struct asking *interview_ask(struct interview *interview, const struct question *question);
void asking_cancel(struct asking *asking); /* Only before `answered`. Accepts NULL. */

/* This reply was wrong: the topic of that name is asked anew, three times at most. */
void interview_reject(struct interview *interview, const char *name, const char *reply);
void interview_forget_refusals(struct interview *interview);

/* The topic for what a server or ssh asks about `account`, or NULL. The caller frees it. */
char *interview_topic_for(const char *account, const char *text);

void secret_free(char *secret); /* Wipes it first. Accepts NULL. */
#endif
