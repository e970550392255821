/* Expectations that no log can decide: of a run's environment, and of its host's free RAM. */
#include <inttypes.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/engines/settings/table.h"
#include "core/judge/service/service_analysis.h"

/* NULL if the environment does not tell. */
static const char *variable_value(const struct service_analysis *analysis, const char *name)
{
    const char *line = analysis->run->unit.environment;
    for (size_t length, name_length = strlen(name); line && *line;
         line += length + (line[length] != '\0')) {
        length = strcspn(line, "\n");
        if (strcspn(line, "=\n") != name_length || strncmp(line, name, name_length) != 0)
            continue;
        if (length == name_length)
            return "null";
        return arena_printf(analysis->arena, "%.*s", (int)(length - name_length - 1),
                            line + name_length + 1);
    }
    return NULL;
}

/* The bytes in the unit that the key names, or 0 if it is not about free RAM. */
static int64_t ram_unit(const char *key)
{
    static const char *const keys[] = {"free_ram", "free_ram_mib", "free_ram_gib",
                                       "ram_free", "ram_free_mib", "ram_free_gib"};
    static const int64_t units[] = {1, 1 << 20, 1 << 30};
    int index = text_index(key + (text_starts_with(key, "host_") ? strlen("host_") : 0), keys,
                           COUNT_OF(keys));
    return index < 0 ? 0 : units[(size_t)index % COUNT_OF(units)];
}

void host_checks_evaluate(const struct service_analysis *analysis, struct check *check)
{
    const struct expectation *expected = check->expected;
    const struct host_sample *sample = &analysis->host->sample;
    const char *name = expectation_variable(expected->key), *value = NULL;
    int64_t unit = ram_unit(expected->key);
    int64_t free_mib = span_between(sample->ram_used_mib, sample->ram_total_mib);
    if (name)
        value = variable_value(analysis, name);
    else if (!unit)
        return;
    else if (is_known(free_mib) && free_mib < INT32_MAX)
        value = arena_printf(analysis->arena, "%" PRId64, (free_mib << 20) / unit);
    *check = (struct check){.expected = expected,
                            .status = analysis->starting ? CHECK_PENDING : CHECK_UNKNOWN};
    if (!value) {
        if (check->status == CHECK_UNKNOWN)
            text_copy(check->note, sizeof check->note,
                      analysis->run->unit.is_saved ? "a saved log does not tell"
                      : name ? "its environment cannot be read; log in as its user, or use --sudo"
                             : "the host has not told its RAM");
        return;
    }
    struct setting *actual = arena_alloc(analysis->arena, sizeof *actual);
    *actual = (struct setting){.key = expected->key,
                               .value = value,
                               .per_node = true,
                               .evidence = {NULL, UNKNOWN, UNKNOWN}};
    actual->type = value_classify(&actual->value);
    check->actual = actual;
    check->status =
        check_is_met(analysis->run->parser, actual, expected->value) ? CHECK_PASS : CHECK_FAIL;
}
