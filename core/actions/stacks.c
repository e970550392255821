#include "core/actions/stacks.h"

#include "core/actions/stack_folding.h"
#include "core/base/mem.h"

struct part {
    struct stack_dump *dump;
    struct watch_request *request; /* NULL once it is answered. */
    char *host;
    char *text;
    char *error;
};

struct stack_dump {
    struct part *parts;
    size_t part_count;
    size_t awaited;
    struct stack_report report;
    void (*done)(void *context);
    void *context;
};

static void on_stacks(void *context, const struct stack_text *stacks)
{
    struct part *part = context;
    struct stack_dump *dump = part->dump;
    part->request = NULL;
    part->text = mem_strdup(stacks->text);
    part->error = mem_strdup(stacks->error);
    if (--dump->awaited)
        return;
    struct stack_folder *folder = stack_folder_new();
    for (part = dump->parts; part < dump->parts + dump->part_count; part++)
        stack_folder_add(folder, part->host, part->text, part->error);
    dump->report = stack_folder_finish(folder);
    dump->done(dump->context);
}

struct stack_dump *stack_dump_begin(struct watch *watch, const struct service_id *ids, size_t count,
                                    void (*done)(void *context), void *context, struct error *error)
{
    struct stack_dump *dump = mem_alloc(1, sizeof *dump);
    *dump = (struct stack_dump){mem_alloc(count, sizeof *dump->parts), .done = done,
                                .context = context};
    for (size_t i = 0; i < count; i++) {
        struct part *part = &dump->parts[dump->part_count];
        *part = (struct part){dump, .request = watch_dump_stacks(watch, ids[i], on_stacks, part)};
        if (!part->request)
            continue;
        part->host = mem_strdup(fleet_host(watch_fleet(watch), ids[i].host)->name);
        dump->awaited = ++dump->part_count;
    }
    if (dump->awaited)
        return dump;
    error_write(error, count ? "a recording holds no stacks" : "there is no service to dump");
    stack_dump_free(dump);
    return NULL;
}

const struct stack_report *stack_dump_report(const struct stack_dump *dump)
{
    return dump->awaited ? NULL : &dump->report;
}

void stack_dump_free(struct stack_dump *dump)
{
    if (!dump)
        return;
    for (struct part *part = dump->parts; part < dump->parts + dump->part_count; part++) {
        watch_cancel(part->request);
        free(part->host);
        free(part->text);
        free(part->error);
    }
    stack_report_clear(&dump->report);
    free(dump->parts);
    free(dump);
}
