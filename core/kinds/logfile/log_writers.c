#include "core/kinds/logfile/log_writers.h"

#include <stdlib.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/shell/tokens.h"

static int compare_ties(const void *left, const void *right)
{
    const struct tied_process *a = left;
    const struct tied_process *b = right;
    if (a->service != b->service)
        return a->service < b->service ? -1 : 1;
    return (a->pid > b->pid) - (a->pid < b->pid);
}

static void add_tie(struct log_writers *writers, char *line)
{
    static const char *const names[] = {"none", "possible", "descends", "shares", "writes"};
    size_t service = (size_t)tokens_next_number(&line);
    int64_t pid = tokens_next_number(&line);
    int tie = text_index(line, names, COUNT_OF(names));
    if (tie > TIE_NONE)
        *ARRAY_PUSH(writers->ties, writers->tie_count) =
            (struct tied_process){service, pid, (enum log_tie)tie};
}

struct log_writers log_writers_parse(char *text, size_t service_count)
{
    struct log_writers writers = {.logs = mem_alloc(service_count + 1, sizeof *writers.logs)};
    for (char *line; (line = tokens_line(&text));) {
        if (tokens_skip(&line, "tie ")) {
            add_tie(&writers, line);
        } else if (tokens_skip(&line, "last ")) {
            int64_t pid = tokens_number(line);
            writers.last_pid = pid > 0 ? pid : 0;
        } else if (tokens_skip(&line, "log ")) {
            size_t service = (size_t)tokens_next_number(&line);
            if (service < service_count)
                writers.logs[service] = (struct scanned_log){true, text_equal(line, "shown")};
        } else {
            process_list_add(&writers.processes, line);
        }
    }
    if (writers.tie_count)
        qsort(writers.ties, writers.tie_count, sizeof *writers.ties, compare_ties);
    return writers;
}

void log_writers_clear(struct log_writers *writers)
{
    free(writers->processes.items);
    free(writers->ties);
    free(writers->logs);
}

enum log_tie log_writers_tie(const struct log_writers *writers, size_t service, int64_t pid)
{
    if (!writers->tie_count)
        return TIE_NONE;
    const struct tied_process *found =
        bsearch(&(struct tied_process){.service = service, .pid = pid}, writers->ties,
                writers->tie_count, sizeof *writers->ties, compare_ties);
    return found ? found->tie : TIE_NONE;
}
