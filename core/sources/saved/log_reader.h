/* Reads one log, and gives each line to the node that wrote it: there are several in a merged
 * journal, and in the output of kubectl --prefix, compose or srun --label. */
#ifndef CW_SOURCES_SAVED_LOG_READER_H
#define CW_SOURCES_SAVED_LOG_READER_H
#include "core/sources/saved/log_files.h"
#include "core/sources/saved/saved_node.h"

struct log_writer {
    struct saved_node *node;
    char *label; /* The host, POD/CONTAINER, service or task that its lines name; or NULL. */
    bool is_container;
    int64_t line_count;
};

/* Whoever gets it closes the nodes, and frees the labels and the array. */
struct log_writers {
    struct log_writer *items;
    size_t count;
};

/* Gives at least one writer, even if it fails. */
bool log_reader_read(const struct source_context *context, const struct service_spec *spec,
                     const struct log_files *files, struct log_writers *writers,
                     struct error *error);
#endif
