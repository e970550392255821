/* A doubly linked list whose nodes live inside its items. */
#ifndef CW_TRANSPORT_LIST_H
#define CW_TRANSPORT_LIST_H
#include <stddef.h>

struct list_node {
    struct list_node *previous;
    struct list_node *next;
    void *item;
};

/* Start it as {0}. */
struct list {
    struct list_node *first;
    struct list_node *last;
};

void list_append(struct list *list, struct list_node *node, void *item);
void list_remove(struct list *list, struct list_node *node);
void *list_first(const struct list *list); /* NULL if it is empty. */
#endif
