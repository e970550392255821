/* A request to a source cannot be withdrawn, and its answer may outlive whoever asked, or never
 * come. A ticket is the context that is safe in each case. */
#ifndef CW_LOG_TICKETS_H
#define CW_LOG_TICKETS_H

struct ticket {
    void *holder; /* Set it to NULL to give up on the answer. */
    struct ticket *next;
    struct tickets *issuer;
};

/* Start it as {0}. */
struct tickets {
    struct ticket *first;
};

struct ticket *ticket_issue(struct tickets *tickets, void *holder);
void *ticket_redeem(struct ticket *ticket);  /* Frees it, and gives its holder or NULL. */
void tickets_clear(struct tickets *tickets); /* Once no answer can come. */
#endif
