#include "core/kinds/slurm/job_lines.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/base/unknown.h"

/* The frames of a Rust backtrace look like labels, but are indented further. */
size_t line_router_label(struct line_router *router, const char *text, size_t *task)
{
    enum { PADDING_MAX = 2, DIGITS_MAX = 4 };
    size_t padding = strspn(text, " "), digits = strspn(text + padding, "0123456789");
    const char *colon = text + padding + digits;
    if (padding > PADDING_MAX || !digits || digits > DIGITS_MAX || *colon != ':' ||
        (colon[1] && colon[1] != ' '))
        return 0;
    *task = strtoul(text, NULL, 10);
    router->is_labelled |= *task < router->node_count * router->tasks_per_node;
    return router->is_labelled ? (size_t)(colon - text) + 1 + (colon[1] == ' ') : 0;
}

size_t line_router_node_of_task(const struct line_router *router, size_t task)
{
    return task / router->tasks_per_node % router->node_count;
}

/* The number that follows the first of these words to be there, or UNKNOWN. */
static int64_t number_after(const char *text, const char *const *words)
{
    enum { NUMBER_MAX = 1 << 23 };
    for (; *words; words++) {
        for (const char *at = text; (at = strstr(at, *words)); at++) {
            const char *digits = at + strlen(*words);
            if (isdigit((unsigned char)*digits) && strtol(digits, NULL, 10) < NUMBER_MAX)
                return strtol(digits, NULL, 10);
        }
    }
    return UNKNOWN;
}

static size_t node_of_rank(const struct line_router *router, int64_t rank)
{
    size_t ranks_per_node =
        router->rank_count > 0 ? (size_t)router->rank_count / router->node_count : 0;
    return (size_t)rank / (ranks_per_node ? ranks_per_node : 1) % router->node_count;
}

/* A dump of arguments names its node, and a prefix such as "[12:00:01 TP3]" or "(Worker_TP3 pid=9)"
 * its rank. */
static int64_t find_node(struct line_router *router, const char *text, const char *prefix)
{
    static const char *const sizes[] = {
        " tp_size=", "'data_parallel_size': ", "'tensor_parallel_size': ", NULL};
    static const char *const nodes[] = {" node_rank=", "'node_rank': ", NULL};
    static const char *const ranks[] = {" TP", "_DP", "_TP", "[rank", NULL};
    static const char *const first_ranks[] = {"'data_parallel_start_rank': ", NULL};
    if (is_known(number_after(text, sizes)))
        router->rank_count = number_after(text, sizes);
    int64_t node = number_after(text, nodes), rank = number_after(prefix, ranks);
    if (is_known(node))
        return node % (int64_t)router->node_count;
    if (strstr(text, "headless mode") ||
        strstr(text, "Dummy health check")) /* Only a worker says these. */
        return 1 % (int64_t)router->node_count;
    rank = is_known(rank) ? rank : number_after(text, first_ranks);
    return is_known(rank)                 ? (int64_t)node_of_rank(router, rank)
           : strstr(prefix, "(APIServer") ? 0
                                          : UNKNOWN;
}

/* A line with a time but no tag is the head's. Any other, as in a traceback, belongs to the node
 * that wrote the line before. */
size_t line_router_guess(struct line_router *router, const char *text)
{
    if (router->is_labelled || router->node_count == 1)
        return 0;
    char prefix[64];
    snprintf(prefix, sizeof prefix, "%.*s",
             *text == '[' || *text == '(' ? (int)strcspn(text, "])") : 0, text);
    int64_t node = find_node(router, text, prefix);
    if (is_known(node))
        router->last_node = (size_t)node;
    else if (*prefix || text_starts_with(text, "INFO"))
        router->last_node = 0;
    return router->last_node;
}

static void read_task_end(const char *how, struct slurm_line *line)
{
    static const char *const signals[] = {
        [1] = "Hangup",  [2] = "Interrupt",     [4] = "Illegal instruction",
        [6] = "Aborted", [7] = "Bus error",     [8] = "Floating point",
        [9] = "Killed",  [11] = "Segmentation", [15] = "Terminated"};
    static const char *const exits[] = {"Exited with exit code ", NULL};
    line->exit_status = number_after(how, exits);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if (signals[i] && strstr(how, signals[i]))
            line->exit_signal = (int64_t)i;
    line->cause = strstr(how, "Out Of Memory") ? CAUSE_HOST_OOM : CAUSE_NONE;
    if (line->cause || is_known(line->exit_status) || is_known(line->exit_signal))
        line->news = SLURM_TASK_ENDED;
}

struct slurm_line slurm_line_read(const char *text)
{
    static const char error[] = "srun: error: ", node_failure[] = "Node failure on ";
    struct slurm_line line = {.exit_status = UNKNOWN, .exit_signal = UNKNOWN};
    if (*text == '[' && isdigit((unsigned char)text[1]) && strstr(text, "] error: *** "))
        text =
            strstr(text, "] error: *** "); /* From 25.05 on, a time stands in place of the name. */
    else if (!text_starts_with(text, "srun: ") && !text_starts_with(text, "slurmstepd"))
        return line;
    line.news = SLURM_REMARK;
    if (strstr(text, " CANCELLED AT ")) {
        line.news = strstr(text, "*** JOB ") ? SLURM_JOB_ENDED : SLURM_STEP_ENDED;
        line.cause = strstr(text, "DUE TO TIME LIMIT")     ? CAUSE_TIME_LIMIT
                     : strstr(text, "DUE TO PREEMPTION")   ? CAUSE_PREEMPTED
                     : strstr(text, "DUE TO NODE FAILURE") ? CAUSE_NODE_LOST
                                                           : CAUSE_NONE;
    } else if (text_starts_with(text, error)) {
        const char *rest = text + strlen(error), *tasks = strstr(rest, ": task");
        if (text_starts_with(rest, node_failure)) {
            line.news = SLURM_NODE_FAILED;
            text_copy(line.node, sizeof line.node, rest + strlen(node_failure));
        } else if (tasks) {
            snprintf(line.node, sizeof line.node, "%.*s", (int)(tasks - rest), rest);
            read_task_end(tasks, &line);
        }
    }
    return line;
}
