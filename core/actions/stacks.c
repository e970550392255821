#include "core/actions/stacks.h"

#include "core/actions/stack_folding.h"
#include "core/base/mem.h"

struct part {
    struct stack_dump *dump;
    const struct service *service;
    char *text;
    char *error;
};

struct stack_dump {
    struct watch *watch;
    struct part *parts;
    size_t part_count;
    size_t awaited;
    struct stack_report report;
    void (*done)(void *context); /* NULL once nobody wants the report. */
    void *context;
};

static void destroy(void *context)
{
    struct stack_dump *dump = context;
    watch_unlisten(dump->watch, dump);
    for (size_t i = 0; i < dump->part_count; i++) {
        free(dump->parts[i].text);
        free(dump->parts[i].error);
    }
    stack_report_clear(&dump->report);
    free(dump->parts);
    free(dump);
}

static void on_stacks(void *context, const struct stack_text *stacks)
{
    struct part *part = context;
    struct stack_dump *dump = part->dump;
    part->text = mem_strdup(stacks->text);
    part->error = mem_strdup(stacks->error);
    if (--dump->awaited)
        return;
    struct stack_folder *folder = stack_folder_new();
    for (part = dump->parts; part < dump->parts + dump->part_count; part++)
        stack_folder_add(folder, part->service->host->name, part->text, part->error);
    dump->report = stack_folder_finish(folder);
    if (dump->done)
        dump->done(dump->context);
    else
        destroy(dump);
}

struct stack_dump *stack_dump_begin(struct watch *watch, const struct service_id *ids, size_t count,
                                    void (*done)(void *context), void *context, struct error *error)
{
    struct source *source = watch_source(watch);
    if (!source->ops->dump_stacks || !count) {
        error_write(error, count ? "a recording holds no stacks" : "there is no service to dump");
        return NULL;
    }
    struct stack_dump *dump = mem_alloc(1, sizeof *dump);
    *dump = (struct stack_dump){.watch = watch,
                                .parts = mem_alloc(count, sizeof *dump->parts),
                                .awaited = count,
                                .part_count = count,
                                .done = done,
                                .context = context};
    for (size_t i = 0; i < count; i++) {
        dump->parts[i] = (struct part){dump, .service = fleet_service(watch_fleet(watch), ids[i])};
        source->ops->dump_stacks(source, dump->parts[i].service, on_stacks, &dump->parts[i]);
    }
    return dump;
}

const struct stack_report *stack_dump_report(const struct stack_dump *dump)
{
    return dump->awaited ? NULL : &dump->report;
}

void stack_dump_free(struct stack_dump *dump)
{
    if (!dump)
        return;
    if (!dump->awaited) {
        destroy(dump);
        return;
    }
    /* The source will still answer, unless it is closed first. */
    dump->done = NULL;
    watch_listen(dump->watch, &(struct watch_listener){.closed = destroy, .context = dump});
}
