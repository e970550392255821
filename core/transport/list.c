#include "core/transport/list.h"

void list_append(struct list *list, struct list_node *node, void *item)
{
    *node = (struct list_node){.previous = list->last, .item = item};
    *(list->last ? &list->last->next : &list->first) = node;
    list->last = node;
}

void list_remove(struct list *list, struct list_node *node)
{
    *(node->previous ? &node->previous->next : &list->first) = node->next;
    *(node->next ? &node->next->previous : &list->last) = node->previous;
    *node = (struct list_node){0};
}

void *list_first(const struct list *list)
{
    return list->first ? list->first->item : NULL;
}
