#include "core/kinds/slurm/squeue.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/base/unknown.h"
#include "core/collect/shell/tokens.h"

enum { FIELD_COUNT = 19 };

static enum job_stage stage_of(const char *state)
{
    static const char *const over[] = {"COMPLETED",     "CANCELLED", "FAILED",    "TIMEOUT",
                                       "NODE_FAIL",     "PREEMPTED", "BOOT_FAIL", "DEADLINE",
                                       "OUT_OF_MEMORY", "REVOKED"};
    if (text_index(state, over, COUNT_OF(over)) >= 0)
        return JOB_OVER;
    if (text_equal(state, "PENDING") || text_starts_with(state, "REQUEUE") ||
        text_ends_with(state, "_HOLD") || text_equal(state, "SPECIAL_EXIT"))
        return JOB_PENDING;
    if (text_equal(state, "SUSPENDED") || text_equal(state, "STOPPED"))
        return JOB_SUSPENDED;
    return text_equal(state, "CONFIGURING")  ? JOB_CONFIGURING
           : text_equal(state, "COMPLETING") ? JOB_COMPLETING
                                             : JOB_RUNNING;
}

static char *next_field(char **rest)
{
    char *field = tokens_until(rest, '|');
    if (text_equal(field, "None") || text_equal(field, "N/A") || text_equal(field, "(null)") ||
        text_equal(field, "None assigned"))
        *field = '\0';
    return field;
}

static int64_t next_count(char **rest, int64_t most)
{
    int64_t count = tokens_number(next_field(rest));
    return count >= 0 && count <= most ? count : UNKNOWN;
}

static int64_t next_time(char **rest)
{
    int64_t seconds = next_count(rest, UINT32_MAX);
    return seconds > 0 ? seconds * 1000 : UNKNOWN;
}

/* A wait status such as 256, or from 24.11 on and in sacct, STATUS:SIGNAL. */
static void read_exit(char *text, struct job_row *row)
{
    bool has_parts = strchr(text, ':') != NULL;
    int64_t first = tokens_number(tokens_until(&text, ':')),
            signal = has_parts ? tokens_number(text) : first & 0x7f;
    row->exit_signal = first >= 0 && signal > 0 ? signal & 0x7f : UNKNOWN;
    row->exit_status = first < 0 || signal > 0 ? UNKNOWN : (has_parts ? first : first >> 8) & 0xff;
}

/* [[DAYS-]HOURS:]MINUTES:SECONDS */
static int64_t read_limit(char *text)
{
    enum { PART_MAX = 100000, PARTS_MAX = 3 };
    int64_t days = strchr(text, '-') ? tokens_number(tokens_until(&text, '-')) : 0, seconds = 0;
    for (int parts = 0; *text; parts++) {
        int64_t part = tokens_number(tokens_until(&text, ':'));
        if (part < 0 || part > PART_MAX || parts == PARTS_MAX)
            return 0;
        seconds = seconds * 60 + part;
    }
    return days >= 0 && days < PART_MAX ? (days * 86400 + seconds) * 1000 : 0;
}

bool job_row_parse(const char *line, struct job_row *row)
{
    size_t separators = 0;
    for (const char *at = line; *at; at++)
        separators += *at == '|';
    if (separators < FIELD_COUNT - 1)
        return false;
    char *rest = mem_strdup(line);
    *row = (struct job_row){.text = rest};
    row->id = next_count(&rest, UINT32_MAX);
    row->state = next_field(&rest);
    row->stage = stage_of(row->state);
    row->reason = next_field(&rest);
    row->restarts = next_count(&rest, INT32_MAX);
    row->node_list = next_field(&rest);
    row->submitted_ms = next_time(&rest);
    row->started_ms = next_time(&rest);
    row->ended_ms = next_time(&rest);
    read_exit(next_field(&rest), row);
    row->task_count = next_count(&rest, INT32_MAX);
    row->limit_ms = read_limit(next_field(&rest));
    row->is_batch = next_count(&rest, INT32_MAX) > 0;
    row->array_id = next_field(&rest);
    row->array_task = next_field(&rest);
    row->user = next_field(&rest);
    row->output = next_field(&rest);
    row->errors = next_field(&rest);
    row->folder = next_field(&rest);
    row->name = rest;
    if (!is_known(row->id))
        free(row->text);
    return is_known(row->id);
}

bool job_row_ended_well(const struct job_row *row)
{
    return text_equal(row->state, "COMPLETED") || text_equal(row->state, "CANCELLED");
}

bool job_row_crashed(const struct job_row *row)
{
    return text_equal(row->state, "FAILED") || text_equal(row->state, "OUT_OF_MEMORY") ||
           text_equal(row->state, "NODE_FAIL");
}

char *job_row_own_id(const struct job_row *row)
{
    int64_t array = text_to_int(row->array_id), task = text_to_int(row->array_task);
    return array >= 0 && task >= 0 ? mem_printf("%" PRId64 "_%" PRId64, array, task)
                                   : mem_printf("%" PRId64, row->id);
}

void node_list_expand(const char *list, struct names *nodes)
{
    struct names all = {0};
    while (*list && all.count < JOB_NODES_MAX) {
        size_t length = 0;
        for (bool is_in_range = false; list[length] && (list[length] != ',' || is_in_range);
             length++)
            is_in_range = list[length] == '[' || (is_in_range && list[length] != ']');
        char *item = mem_strndup(list, length);
        names_expand(item, &all, &(struct error){""});
        free(item);
        list += length + (list[length] == ',');
    }
    for (size_t i = 0; i < all.count && nodes->count < JOB_NODES_MAX; i++)
        if (names_check_host(all.items[i], &(struct error){""}) && !strpbrk(all.items[i], "/[*?"))
            names_add(nodes, all.items[i]);
    names_clear(&all);
}
