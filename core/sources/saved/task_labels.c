#include "core/sources/saved/task_labels.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/event/service_events.h"

enum { PIECE_BYTES = 1024, LABEL_DIGITS_MAX = 4 };

struct task {
    bool has_written;
    struct strbuf line; /* Its pieces so far. */
    int64_t line_number;
};

struct task_labels {
    task_line_fn *take;
    void *context;
    struct strbuf row;
    int64_t row_number;
    struct task *tasks; /* By their numbers. */
    size_t task_count;
};

/* The length of a label such as " 7: ", or 0. */
static size_t read_label(const char *row, size_t length, size_t *task)
{
    size_t at = 0, digits = 0;
    while (at < length && at < LABEL_DIGITS_MAX && row[at] == ' ')
        at++;
    for (*task = 0; at < length && at < LABEL_DIGITS_MAX && row[at] >= '0' && row[at] <= '9';
         digits++)
        *task = *task * 10 + (size_t)(row[at++] - '0');
    if (!digits || at == length || row[at++] != ':')
        return 0;
    return at == length || row[at] == '\r' ? at : row[at] == ' ' ? at + 1 : 0;
}

/* The frames of a backtrace are numbered too, but there no number comes twice in a row. */
bool task_labels_seen(const char *head, size_t length)
{
    size_t rows = 0, labelled = 0, repeats = 0, last = SIZE_MAX, task;
    for (const char *at = head, *end; at < head + length; at = end + 1, rows++) {
        end = memchr(at, '\n', (size_t)(head + length - at));
        end = end ? end : head + length - 1;
        if (!read_label(at, (size_t)(end - at), &task))
            continue;
        labelled++;
        repeats += task == last;
        last = task;
    }
    return labelled && (labelled == rows || (repeats && labelled * 5 >= rows));
}

struct task_labels *task_labels_new(task_line_fn *take, void *context)
{
    struct task_labels *labels = mem_alloc(1, sizeof *labels);
    *labels = (struct task_labels){.take = take, .context = context};
    return labels;
}

static void give(struct task_labels *labels, size_t number)
{
    struct task *task = &labels->tasks[number];
    strbuf_putc(&task->line, '\n');
    labels->take(labels->context, (int)number, task->line_number, &task->line);
    strbuf_clear(&task->line);
}

static void add_piece(struct task_labels *labels, size_t number, const char *text, size_t length)
{
    while (labels->task_count <= number)
        (void)ARRAY_PUSH(labels->tasks, labels->task_count);
    struct task *task = &labels->tasks[number];
    bool is_cut = length - (length > PIECE_BYTES && text[length - 1] == '\r') == PIECE_BYTES;
    task->has_written = true;
    if (!task->line.length)
        task->line_number = labels->row_number;
    strbuf_add(&task->line, text, is_cut ? PIECE_BYTES : length);
    if (!is_cut || task->line.length > LOG_LINE_MAX_BYTES)
        give(labels, number);
}

/* srun names tasks as in "task 1: Killed" and "tasks 0,2-3: Terminated". */
static bool concerns(const char *row, size_t task)
{
    const char *named = strstr(row, ": task");
    if (!named)
        return true;
    for (char *at = (char *)named + strcspn(named, "0123456789");; at++) {
        size_t first = strtoul(at, &at, 10), last = *at == '-' ? strtoul(at + 1, &at, 10) : first;
        if ((task >= first && task <= last) || *at != ',')
            return task >= first && task <= last;
    }
}

/* Lines with no label are Slurm's, or else those of the batch script, which runs beside task 0. */
static void take_row(struct task_labels *labels)
{
    const char *row = strbuf_text(&labels->row);
    size_t task, length = labels->row.length, label = read_label(row, length, &task);
    bool is_slurms = !label && (text_starts_with(row, "srun: ") || strstr(row, "*** JOB "));
    labels->row_number++;
    if (!is_slurms || !labels->task_count)
        add_piece(labels, label ? task : 0, row + label, length - label);
    else
        for (size_t i = 0; i < labels->task_count; i++)
            if (labels->tasks[i].has_written && concerns(row, i))
                add_piece(labels, i, row, length);
    strbuf_clear(&labels->row);
}

void task_labels_feed(struct task_labels *labels, const char *bytes, size_t length)
{
    for (const char *end = bytes + length; bytes < end;) {
        const char *line_end = memchr(bytes, '\n', (size_t)(end - bytes));
        if (labels->row.length < LOG_LINE_MAX_BYTES)
            strbuf_add(&labels->row, bytes, (size_t)((line_end ? line_end : end) - bytes));
        if (!line_end)
            return;
        take_row(labels);
        bytes = line_end + 1;
    }
}

void task_labels_finish(struct task_labels *labels)
{
    if (labels->row.length)
        take_row(labels);
    for (size_t i = 0; i < labels->task_count; i++) {
        if (labels->tasks[i].line.length)
            give(labels, i);
        strbuf_free(&labels->tasks[i].line);
    }
    strbuf_free(&labels->row);
    free(labels->tasks);
    free(labels);
}
