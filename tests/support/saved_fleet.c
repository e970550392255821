#include "tests/support/saved_fleet.h"

#include "core/sources/saved/saved_log.h"

static void apply(void *fleet, const struct event *event)
{
    fleet_apply(fleet, event);
}

static size_t next_host_id(void *fleet)
{
    return ((struct fleet *)fleet)->next_host_id;
}

static const struct fleet *model(void *fleet)
{
    return fleet;
}

struct fleet *saved_fleet_read(const struct profiles *profiles, const char *path,
                               const char *engine)
{
    struct fleet *fleet = fleet_new(profiles);
    struct source_context context = {
        .profiles = profiles, .sink = {apply, fleet}, .next_host_id = next_host_id, .model = model};
    struct strbuf notes = {0};
    char *paths[] = {(char *)path};
    struct saved_options options = {paths, 1, {.engine = (char *)engine}, &notes};
    struct error error;
    struct source *source = saved_open(&context, &options, &error);
    strbuf_free(&notes);
    if (source)
        source->ops->close(source);
    return fleet;
}
