#include "tui/log/tickets.h"

#include "core/base/mem.h"

struct ticket *ticket_issue(struct tickets *tickets, void *holder)
{
    struct ticket *ticket = mem_alloc(1, sizeof *ticket);
    *ticket = (struct ticket){holder, tickets->first, tickets};
    tickets->first = ticket;
    return ticket;
}

void *ticket_redeem(struct ticket *ticket)
{
    void *holder = ticket->holder;
    struct ticket **link = &ticket->issuer->first;
    while (*link != ticket)
        link = &(*link)->next;
    *link = ticket->next;
    free(ticket);
    return holder;
}

void tickets_clear(struct tickets *tickets)
{
    while (tickets->first) {
        struct ticket *ticket = tickets->first;
        tickets->first = ticket->next;
        free(ticket);
    }
}
