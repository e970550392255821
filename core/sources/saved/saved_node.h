/* One node's lines in a saved log, sent as the events of a host with one service. */
#ifndef CW_SOURCES_SAVED_SAVED_NODE_H
#define CW_SOURCES_SAVED_SAVED_NODE_H
#include "core/watch/source.h"

struct saved_node;

struct saved_node *saved_node_new(const struct source_context *context,
                                  const struct service_spec *spec);
/* Masks the text in place. The line's own text and length are not used. */
void saved_node_add_line(struct saved_node *node, struct strbuf *text, struct log_line line);
void saved_node_end(struct saved_node *node, int64_t line_count);
bool saved_node_shows_engine(const struct saved_node *node);
bool saved_node_shows_error(const struct saved_node *node);
/* Frees it. Its host keeps this name, or with NULL is removed. */
void saved_node_close(struct saved_node *node, const char *name);
#endif
