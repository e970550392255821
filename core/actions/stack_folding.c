#include "core/actions/stack_folding.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"

enum { FRAMES_MAX = 200, NAMED_MAX = 3, HOSTS_NAMED_MAX = 8, TITLE_MAX = 60 };

/* One text, and who has it: a stack and its processes, or a note and its hosts. */
struct fold {
    char *text;
    size_t count;
    struct strbuf first_few;
    char **hosts;
    size_t host_count;
};

struct folds {
    struct fold *items;
    size_t count;
};

struct stack_folder {
    struct folds stacks;
    struct folds notes;
};

struct process {
    char *name; /* NULL before the first "Process" line. */
    struct strbuf frames;
    size_t frame_count;
    bool has_main_thread;
    bool in_wanted_thread;
};

struct stack_folder *stack_folder_new(void)
{
    return mem_alloc(1, sizeof(struct stack_folder));
}

static struct fold *fold_in(struct folds *folds, const char *text, const char *host)
{
    struct fold *fold = NULL;
    for (size_t i = 0; i < folds->count && !fold; i++)
        if (text_equal(folds->items[i].text, text))
            fold = &folds->items[i];
    if (!fold) {
        fold = ARRAY_PUSH(folds->items, folds->count);
        fold->text = mem_strdup(text);
    }
    if (!fold->host_count || !text_equal(fold->hosts[fold->host_count - 1], host))
        *ARRAY_PUSH(fold->hosts, fold->host_count) = mem_strdup(host);
    fold->count++;
    return fold;
}

static void end_process(struct stack_folder *folder, const char *host, struct process *process)
{
    if (process->name && process->frame_count) {
        struct fold *fold = fold_in(&folder->stacks, process->frames.data, host);
        if (fold->count <= NAMED_MAX)
            strbuf_printf(&fold->first_few, "%s%s: %s", fold->count > 1 ? ", " : "", host,
                          process->name);
    }
    free(process->name);
    strbuf_free(&process->frames);
    *process = (struct process){0};
}

/* "4121: sglang::scheduler_TP17" */
static char *name_process(const char *heading)
{
    size_t pid_length = strcspn(heading, ":");
    char title[TITLE_MAX];
    text_copy(title, sizeof title, heading + pid_length + strspn(heading + pid_length, ": "));
    size_t length = strlen(title);
    while (length && title[length - 1] == ' ')
        length--;
    return mem_printf("%.*s (pid %.*s)", (int)length, title, (int)pid_length, heading);
}

static void begin_thread(struct process *process, const char *heading)
{
    bool is_main = strstr(heading, "\"MainThread\"") != NULL;
    process->in_wanted_thread = !process->has_main_thread && (is_main || !process->frame_count);
    process->has_main_thread |= is_main;
    if (process->in_wanted_thread) {
        strbuf_clear(&process->frames);
        process->frame_count = 0;
    }
}

static void take_line(struct stack_folder *folder, const char *host, struct process *process,
                      const char *line)
{
    if (line[0] == '!') {
        fold_in(&folder->notes, line + 1, host);
    } else if (text_starts_with(line, "[output cut: ")) {
        fold_in(&folder->notes, "its stacks were cut at 1 MiB", host);
    } else if (text_starts_with(line, "Process ")) {
        end_process(folder, host, process);
        process->name = name_process(line + strlen("Process "));
    } else if (text_starts_with(line, "Thread ")) {
        begin_thread(process, line);
    } else if (line[0] == ' ' && process->in_wanted_thread && process->frame_count <= FRAMES_MAX) {
        strbuf_printf(&process->frames, "%s\n",
                      process->frame_count < FRAMES_MAX ? line + strspn(line, " ")
                                                        : "[further frames are left out]");
        process->frame_count++;
    }
}

void stack_folder_add(struct stack_folder *folder, const char *host, const char *text,
                      const char *error)
{
    if (error)
        fold_in(&folder->notes, error, host);
    struct process process = {0};
    while (text && *text) {
        size_t length = strcspn(text, "\n");
        char *line = mem_strndup(text, length);
        take_line(folder, host, &process, line);
        free(line);
        text += length + (text[length] == '\n');
    }
    end_process(folder, host, &process);
}

static void add_hosts(struct strbuf *out, const struct fold *fold)
{
    if (fold->host_count > HOSTS_NAMED_MAX) {
        strbuf_printf(out, "%zu hosts", fold->host_count);
        return;
    }
    for (size_t i = 0; i < fold->host_count; i++) {
        strbuf_list_separator(out, i, fold->host_count);
        strbuf_puts(out, fold->hosts[i]);
    }
}

static struct folded_stack unfold(const struct fold *fold)
{
    struct strbuf who = {0};
    if (fold->count <= NAMED_MAX) {
        strbuf_puts(&who, strbuf_text(&fold->first_few));
    } else {
        strbuf_printf(&who, "%zu processes on ", fold->count);
        add_hosts(&who, fold);
    }
    struct folded_stack stack = {.who = strbuf_take(&who), .process_count = fold->count};
    for (const char *frame = fold->text; *frame; frame += strcspn(frame, "\n") + 1)
        *ARRAY_PUSH(stack.frames, stack.frame_count) = mem_strndup(frame, strcspn(frame, "\n"));
    return stack;
}

/* A stack on one host alone is odder than a launcher's, which each host has once. */
static int by_rarity(const void *left, const void *right)
{
    const struct fold *a = left;
    const struct fold *b = right;
    if (a->count != b->count)
        return a->count < b->count ? -1 : 1;
    if (a->host_count != b->host_count)
        return a->host_count < b->host_count ? -1 : 1;
    return strcmp(a->text, b->text);
}

static void free_folds(struct folds *folds)
{
    for (size_t i = 0; i < folds->count; i++) {
        free(folds->items[i].text);
        strbuf_free(&folds->items[i].first_few);
        mem_free_strings(folds->items[i].hosts, folds->items[i].host_count);
    }
    free(folds->items);
}

struct stack_report stack_folder_finish(struct stack_folder *folder)
{
    struct stack_report report = {0};
    if (folder->stacks.count)
        qsort(folder->stacks.items, folder->stacks.count, sizeof(struct fold), by_rarity);
    for (size_t i = 0; i < folder->stacks.count; i++)
        *ARRAY_PUSH(report.stacks, report.stack_count) = unfold(&folder->stacks.items[i]);
    for (size_t i = 0; i < folder->notes.count; i++) {
        struct strbuf note = {0};
        add_hosts(&note, &folder->notes.items[i]);
        strbuf_printf(&note, ": %s", folder->notes.items[i].text);
        *ARRAY_PUSH(report.notes, report.note_count) = strbuf_take(&note);
    }
    free_folds(&folder->stacks);
    free_folds(&folder->notes);
    free(folder);
    return report;
}

void stack_report_clear(struct stack_report *report)
{
    for (size_t i = 0; i < report->stack_count; i++) {
        free(report->stacks[i].who);
        mem_free_strings(report->stacks[i].frames, report->stacks[i].frame_count);
    }
    free(report->stacks);
    mem_free_strings(report->notes, report->note_count);
    *report = (struct stack_report){0};
}
