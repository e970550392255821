/* Processes as proc.awk describes them, one a line, with tabs after the first five words:
 * "process PID PARENT GROUP START_TICKS NAME CGROUP OUTPUT_IDENTITY OUTPUT_PATH COMMAND_LINE". */
#ifndef CW_COLLECT_HOST_PROCESS_LIST_H
#define CW_COLLECT_HOST_PROCESS_LIST_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Its strings are raw, never NULL, and point into the line. */
struct listed_process {
    int64_t pid;
    int64_t parent;
    int64_t group;
    int64_t start_ticks;
    const char *name;
    const char *cgroup;
    const char *output_identity; /* DEVICE:INODE if its stdout is a regular file, else "". */
    const char *output_path;
    const char *command_line;
};

struct process_list {
    struct listed_process *items; /* The caller frees this. */
    size_t count;
};

bool process_list_add(struct process_list *list, char *line); /* False for any other line. */
const struct listed_process *process_list_find(const struct process_list *list, int64_t pid);

bool process_is_shell(const struct listed_process *process); /* Or sudo, timeout and their like. */

/* A pager, editor or search, whose command line may name a server without running it. */
bool process_is_onlooker(const struct listed_process *process);

/* Whether a NAME=VALUE is one of those that decide how ranks talk to each other. */
bool variable_is_relevant(const char *assignment);
#endif
