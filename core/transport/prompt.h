/* Questions that only the user can answer. One is open at a time. */
#ifndef CW_TRANSPORT_PROMPT_H
#define CW_TRANSPORT_PROMPT_H

enum prompt_kind { PROMPT_CONFIRM, PROMPT_SECRET };

/* Stays valid until it is answered or withdrawn. */
struct prompt {
    enum prompt_kind kind;
    const char *text; /* Clean; may have several lines. */
    /* Call once, and not from within `ask`. NULL declines; to confirm, give "yes". */
    void (*answer)(struct prompt *prompt, const char *reply);
};

struct prompter {
    void (*ask)(void *context, struct prompt *prompt);
    void (*withdraw)(void *context, struct prompt *prompt);
    void *context;
};
#endif
